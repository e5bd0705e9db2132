//! Loads Vulkan's libraries as an app would.
#![allow(unsafe_code)]

use ash::{Entry, vk};

/// The loader's version, if it has a driver with a device.
pub fn version() -> Result<[u32; 3], String> {
    let mut info = vk::InstanceCreateInfo::default();
    let portability = [vk::KHR_PORTABILITY_ENUMERATION_NAME.as_ptr()];
    if cfg!(target_os = "macos") {
        info = info
            .flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR)
            .enabled_extension_names(&portability);
    }
    // SAFETY: the loader is made to be loaded by any program, and it outlives the instance, which nothing else has.
    let (version, devices) = unsafe {
        let entry = Entry::load()
            .map_err(|_| "there is no Vulkan loader; install it, on Debian as libvulkan1")?;
        let devices = entry.create_instance(&info, None).map_or(0, |instance| {
            let devices = instance.enumerate_physical_devices().unwrap_or_default();
            instance.destroy_instance(None);
            devices.len()
        });
        (
            entry
                .try_enumerate_instance_version()
                .map_err(|error| error.to_string())?
                .unwrap_or(vk::API_VERSION_1_0),
            devices,
        )
    };
    if devices == 0 {
        return Err("Vulkan has no driver for any device; install one, on Debian as mesa-vulkan-drivers, and check VK_ICD_FILENAMES".into());
    }
    Ok([
        vk::api_version_major(version),
        vk::api_version_minor(version),
        vk::api_version_patch(version),
    ])
}

/// Fails where the loader would ignore the variables that name the layer.
pub fn check_privileges() -> Result<(), String> {
    #[cfg(windows)]
    // SAFETY: it takes nothing, and only reads this process's token.
    if unsafe { windows_sys::Win32::UI::Shell::IsUserAnAdmin() } != 0 {
        return Err("this shell is elevated, so Vulkan will not load the layer; use one that was not started as administrator".into());
    }
    Ok(())
}
