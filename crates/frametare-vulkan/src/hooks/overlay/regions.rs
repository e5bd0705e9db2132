//! Takes the app's list of changed regions out of a present, since the panel is not in it.

use std::{ffi::c_void, ptr};

use ash::vk::{self, BaseInStructure, StructureType};

/// For copies of the structures before the list. The app's own chain may be in memory that cannot be written.
pub type Room = [[u64; 8]; 8];

/// The chain without its `VkPresentRegionsKHR`. `None` if it has none, or has one after a structure that is not known.
///
/// # Safety
/// `next` is null or a valid chain. The result points into it and into `room`.
pub unsafe fn remove(next: *const c_void, room: &mut Room) -> Option<*const c_void> {
    let (mut first, mut link) = (ptr::null(), next.cast::<BaseInStructure>());
    let mut last_next = &raw mut first;
    // SAFETY: each structure has the size of its type, which is no more than that of a place.
    unsafe {
        for place in room {
            if link.as_ref()?.s_type == StructureType::PRESENT_REGIONS_KHR {
                *last_next = (*link).p_next;
                return Some(first.cast());
            }
            let copy = place.as_mut_ptr().cast::<BaseInStructure>();
            ptr::copy_nonoverlapping(link.cast::<u8>(), copy.cast(), bytes_of((*link).s_type)?);
            *last_next = copy;
            (last_next, link) = (&raw mut (*copy).p_next, (*link).p_next);
        }
    }
    None
}

fn bytes_of(kind: StructureType) -> Option<usize> {
    Some(match kind {
        StructureType::PRESENT_ID_KHR => size_of::<vk::PresentIdKHR>(),
        StructureType::PRESENT_TIMES_INFO_GOOGLE => size_of::<vk::PresentTimesInfoGOOGLE>(),
        StructureType::DEVICE_GROUP_PRESENT_INFO_KHR => size_of::<vk::DeviceGroupPresentInfoKHR>(),
        StructureType::DISPLAY_PRESENT_INFO_KHR => size_of::<vk::DisplayPresentInfoKHR>(),
        StructureType::SWAPCHAIN_PRESENT_FENCE_INFO_EXT => {
            size_of::<vk::SwapchainPresentFenceInfoEXT>()
        }
        StructureType::SWAPCHAIN_PRESENT_MODE_INFO_EXT => {
            size_of::<vk::SwapchainPresentModeInfoEXT>()
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hooks::chained;

    #[test]
    fn the_structures_around_the_list_stay_and_the_apps_chain_is_unchanged() {
        let (mut before, mut regions, mut after) = (
            vk::PresentIdKHR::default().present_ids(&[7]),
            vk::PresentRegionsKHR::default(),
            vk::PresentTimesInfoGOOGLE::default(),
        );
        let info = vk::PresentInfoKHR::default()
            .push_next(&mut after)
            .push_next(&mut regions)
            .push_next(&mut before);
        let mut room = Room::default();
        // SAFETY: both chains are valid.
        unsafe {
            let changed = remove(info.p_next, &mut room).unwrap();
            assert_eq!(*(*chained::<vk::PresentIdKHR>(changed).next().unwrap()).p_present_ids, 7);
            assert_eq!(chained::<vk::PresentTimesInfoGOOGLE>(changed).count(), 1);
            let counts =
                [changed, info.p_next].map(|next| chained::<vk::PresentRegionsKHR>(next).count());
            assert_eq!(counts, [0, 1]);
            assert_eq!(remove(changed, &mut Room::default()), None);
        }
    }
}
