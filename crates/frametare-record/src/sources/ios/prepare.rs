//! Makes a phone ready: shows its Developer Mode switch, and mounts the developer image.

use std::{path::Path, time::Duration};

use idevice::{IdeviceError, amfi::AmfiClient, mobile_image_mounter::ImageMounter};
use sha2::{Digest, Sha384};
use tokio::time::timeout;

use super::{
    error::IosError,
    image::{PersonalizedImage, SignedImage},
    transport::{Lockdown, convert_error, step, value_of},
};
use crate::sources::phone::PhoneInfo;

const AMFI: &str = "com.apple.amfi.lockdown";
const MOUNTER: &str = "com.apple.mobile.mobile_image_mounter";
const MOUNT_TIMEOUT: Duration = Duration::from_secs(300);
const TICKET_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(PartialEq)]
pub enum Prepared {
    WasReady,
    Mounted,
    /// Nothing has been mounted, because that takes a ticket from Apple.
    NeedsTicket,
}

pub async fn prepare(
    udid: Option<&str>,
    folder: Option<&Path>,
    may_contact_apple: bool,
) -> Result<Prepared, IosError> {
    let mut lockdown = Lockdown::open(udid, &mut PhoneInfo::default()).await?;
    if lockdown.is_developer_mode_off().await? {
        let mut amfi = AmfiClient::new(lockdown.plist_service(AMFI).await?);
        step("showing Developer Mode", amfi.reveal_developer_mode_option_in_ui()).await?;
        return Err(IosError::DeveloperModeShown);
    }
    let (major, minor) = (lockdown.major, lockdown.minor);
    let image_type = if major < 17 { "Developer" } else { "Personalized" };
    let mut mounter = open_mounter(&mut lockdown).await?;
    if is_mounted(&mut mounter, image_type).await? {
        return Ok(Prepared::WasReady);
    }
    let (image, signature, trust_cache) = if major < 17 {
        let SignedImage { image, signature } = SignedImage::read(folder, major, minor)?;
        (image, signature, None)
    } else {
        let PersonalizedImage { image, trust_cache, manifest } = PersonalizedImage::read(folder)?;
        let digest = Sha384::digest(&image).to_vec();
        let stored = mounter.query_personalization_manifest("DeveloperDiskImage", digest);
        let ticket = match step("the stored ticket", stored).await {
            Ok(ticket) => ticket,
            Err(IosError::Locked) => return Err(IosError::Locked),
            Err(_) if !may_contact_apple => return Ok(Prepared::NeedsTicket),
            // A phone with no ticket has closed the connection.
            Err(_) => {
                mounter = open_mounter(&mut lockdown).await?;
                ticket_from_apple(&mut lockdown, &mut mounter, &manifest).await?
            }
        };
        (image, ticket, Some(trust_cache))
    };
    let mount = async {
        mounter.upload_image(image_type, &image, signature.clone()).await?;
        mounter.mount_image(image_type, signature, trust_cache, None).await
    };
    let mounted = timeout(MOUNT_TIMEOUT, mount).await;
    match mounted.map_err(|_| IosError::Broken("mounting took over 5 minutes".into()))? {
        Ok(()) => Ok(Prepared::Mounted),
        Err(error) => Err(match convert_error("mounting", error) {
            IosError::Refused { reason, .. } => IosError::ImageRefused(reason),
            other => other,
        }),
    }
}

/// A phone can stop answering unless lockdown is asked something after the mounter has been opened.
async fn open_mounter(lockdown: &mut Lockdown) -> Result<ImageMounter, IosError> {
    let mounter = ImageMounter::new(lockdown.plist_service(MOUNTER).await?);
    value_of(&mut lockdown.client, "ProductVersion", None).await.map(|_| mounter)
}

/// The newest iOS can deny an image in `LookupImage` that `CopyDevices` lists.
async fn is_mounted(mounter: &mut ImageMounter, image_type: &str) -> Result<bool, IosError> {
    let lookup = async {
        match mounter.lookup_image(image_type).await {
            Err(IdeviceError::NotFound) => Ok(false),
            found => found.map(|_| true),
        }
    };
    if step("looking for the image", lookup).await? {
        return Ok(true);
    }
    let entries = step("listing images", mounter.copy_devices()).await?;
    let mut types = entries.iter().filter_map(|entry| entry.as_dictionary()?.get("DiskImageType"));
    Ok(types.any(|kind| kind.as_string() == Some(image_type)))
}

async fn ticket_from_apple(
    lockdown: &mut Lockdown,
    mounter: &mut ImageMounter,
    manifest: &plist::Dictionary,
) -> Result<Vec<u8>, IosError> {
    let chip_id = value_of(&mut lockdown.client, "UniqueChipID", None).await?;
    let chip_id = chip_id.and_then(|id| id.as_unsigned_integer());
    let chip_id = chip_id.ok_or_else(|| IosError::NoTicket("the device gave no chip id".into()))?;
    match timeout(TICKET_TIMEOUT, mounter.get_manifest_from_tss(manifest, chip_id)).await {
        Ok(ticket) => ticket.map_err(|error| IosError::NoTicket(error.to_string())),
        Err(_) => Err(IosError::NoTicket("no answer came within a minute".into())),
    }
}
