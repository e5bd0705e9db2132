//! A Vulkan app with known allocations. Its argument says how it ends: `clean`, `leak`, `exit`, `grow` or `fork`.
//! With `unsubmitted` or `unsubmitted-leak` it makes one device, and gives it no work.
//!
//! Each of two instances has a device with 8 MiB of memory, two images and two buffers. In between,
//! four threads make and destroy buffers, so that handles come back. It prints its objects' sizes.
#![allow(unsafe_code)]

use std::{collections::HashSet, env, ffi::CStr, io, thread};

use ash::{Device, Entry, Instance, ext::debug_utils, prelude::VkResult, vk};

const MIB: u64 = 1 << 20;

struct Gpu {
    instance: Instance,
    device: Device,
    names: debug_utils::Device,
    memory: vk::DeviceMemory,
    images: [vk::Image; 2],
    buffers: [vk::Buffer; 2],
}

fn main() -> VkResult<()> {
    let ending = env::args().nth(1).expect("an ending");
    // SAFETY: here and below, each call is valid usage, as the test with the validation layer shows.
    unsafe {
        let entry = Entry::load().expect("a Vulkan loader");
        if ending == "unsubmitted" {
            let gpu = Gpu::without_a_frame(&entry)?;
            gpu.free();
            gpu.close();
            return Ok(());
        } else if ending == "unsubmitted-leak" {
            Gpu::without_a_frame(&entry)?.close();
            return Ok(());
        }
        let [first, second] = [Gpu::new(&entry)?, Gpu::new(&entry)?];
        let sizes =
            first.images.map(|image| first.device.get_image_memory_requirements(image).size);
        println!("{} {}", sizes[0], sizes[1]);
        thread::scope(|scope| {
            [&first, &first, &first, &second].map(|gpu| scope.spawn(|| gpu.churn().unwrap())).len()
        });
        first.end_frame()?;
        second.free();
        second.close();
        match &*ending {
            "clean" | "fork" => first.free(),
            "grow" => {
                // A loading screen goes, and a smaller cache comes.
                first.device.destroy_image(first.images[1], None);
                for _ in 0..3 {
                    let image = image(&first.device, 64, vk::ImageUsageFlags::COLOR_ATTACHMENT)?;
                    first.device.bind_image_memory(image, first.memory, 6 * MIB)?;
                }
                io::stdin().read_line(&mut String::new()).unwrap();
                return Ok(());
            }
            "leak" => {
                first.device.destroy_image(first.images[1], None);
                first.device.destroy_buffer(first.buffers[0], None);
            }
            _ => return Ok(()),
        }
        first.close();
        #[cfg(unix)]
        if ending == "fork" && libc::fork() == 0 {
            Gpu::new(&entry)?.close();
        }
    }
    // The loader has unloaded its layers by now, and ours must still be there for its exit handler.
    thread::sleep(std::time::Duration::from_millis(450));
    Ok(())
}

impl Gpu {
    unsafe fn new(entry: &Entry) -> VkResult<Self> {
        // SAFETY: see `main`.
        unsafe { Self::without_a_frame(entry).and_then(|gpu| gpu.end_frame().map(|()| gpu)) }
    }

    unsafe fn without_a_frame(entry: &Entry) -> VkResult<Self> {
        let (app, extensions) = (
            vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1),
            [debug_utils::NAME.as_ptr()],
        );
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        // SAFETY: see `main`.
        unsafe {
            let instance = entry.create_instance(
                &vk::InstanceCreateInfo::default()
                    .application_info(&app)
                    .enabled_extension_names(&extensions),
                None,
            )?;
            let physical = instance.enumerate_physical_devices()?[0];
            let device = instance.create_device(
                physical,
                &vk::DeviceCreateInfo::default().queue_create_infos(&queues),
                None,
            )?;
            let memory = device.allocate_memory(
                &vk::MemoryAllocateInfo::default().allocation_size(8 * MIB),
                None,
            )?;
            let images = [
                image(&device, 256, vk::ImageUsageFlags::SAMPLED)?,
                image(&device, 512, vk::ImageUsageFlags::COLOR_ATTACHMENT)?,
            ];
            let buffers = [buffer(&device, 4096)?, buffer(&device, 65_536)?];
            device.bind_image_memory(images[0], memory, 0)?;
            device.bind_image_memory2(&[vk::BindImageMemoryInfo::default()
                .image(images[1])
                .memory(memory)
                .memory_offset(2 * MIB)])?;
            device.bind_buffer_memory(buffers[0], memory, 4 * MIB)?;
            device.bind_buffer_memory2(&[vk::BindBufferMemoryInfo::default()
                .buffer(buffers[1])
                .memory(memory)
                .memory_offset(5 * MIB)])?;
            let gpu = Self {
                names: debug_utils::Device::new(&instance, &device),
                instance,
                device,
                memory,
                images,
                buffers,
            };
            gpu.name(images[0], c"first name")?;
            gpu.name(images[0], c"atlas 7")?;
            gpu.name(images[1], c"cleared")?;
            gpu.name(images[1], c"")?;
            gpu.name(memory, c"pool")?;
            Ok(gpu)
        }
    }

    unsafe fn name(&self, object: impl vk::Handle, name: &CStr) -> VkResult<()> {
        let info =
            vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(name);
        // SAFETY: see `main`.
        unsafe { self.names.set_debug_utils_object_name(&info) }
    }

    unsafe fn churn(&self) -> VkResult<()> {
        let mut handles = HashSet::new();
        for turn in 0..2000 {
            // SAFETY: see `main`.
            unsafe {
                let memory = self.device.allocate_memory(
                    &vk::MemoryAllocateInfo::default().allocation_size(4096),
                    None,
                )?;
                let buffer = buffer(&self.device, 1024)?;
                self.device.bind_buffer_memory(buffer, memory, 0)?;
                // Either order is allowed.
                let memories = [memory, vk::DeviceMemory::null()];
                self.device.free_memory(memories[turn % 2], None);
                self.device.destroy_buffer(buffer, None);
                self.device.free_memory(memories[1 - turn % 2], None);
                handles.insert(buffer);
            }
        }
        // The validation layer gives each object a new handle.
        assert!(
            handles.len() < 2000
                || env::var("VK_INSTANCE_LAYERS").is_ok_and(|it| it.contains("validation"))
        );
        Ok(())
    }

    unsafe fn end_frame(&self) -> VkResult<()> {
        // SAFETY: see `main`.
        unsafe {
            self.device.queue_submit(self.device.get_device_queue(0, 0), &[], vk::Fence::null())
        }
    }

    unsafe fn free(&self) {
        // SAFETY: see `main`.
        unsafe {
            self.images.iter().for_each(|image| self.device.destroy_image(*image, None));
            self.buffers.iter().for_each(|buffer| self.device.destroy_buffer(*buffer, None));
            self.device.free_memory(self.memory, None);
        }
    }

    unsafe fn close(self) {
        // SAFETY: see `main`, but for the leak, which drivers put up with.
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}

unsafe fn image(device: &Device, side: u32, usage: vk::ImageUsageFlags) -> VkResult<vk::Image> {
    let info = (vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(vk::Format::R8G8B8A8_UNORM))
    .extent(vk::Extent3D { width: side, height: side, depth: 1 })
    .mip_levels(1)
    .array_layers(1)
    .samples(vk::SampleCountFlags::TYPE_1)
    .usage(usage);
    // SAFETY: see `main`.
    unsafe { device.create_image(&info, None) }
}

unsafe fn buffer(device: &Device, bytes: u64) -> VkResult<vk::Buffer> {
    // SAFETY: see `main`.
    unsafe {
        device.create_buffer(
            &vk::BufferCreateInfo::default().size(bytes).usage(vk::BufferUsageFlags::VERTEX_BUFFER),
            None,
        )
    }
}
