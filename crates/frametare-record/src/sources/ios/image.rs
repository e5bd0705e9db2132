//! Finds the developer disk image on this computer.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use super::error::IosError;

/// The images are 10 to 20 MiB.
const MAX_FILE_BYTES: u64 = 512 << 20;
const XCODE: &str = "/Applications/Xcode.app/Contents/Developer";
const XCODE_IMAGES: &str = "/Library/Developer/DeveloperDiskImages/iOS_DDI";
const MANIFEST: &str = "BuildManifest.plist";
const OLD_IMAGE: &str = "DeveloperDiskImage.dmg";

/// The image for one version of iOS, from 14 to 16.
pub struct SignedImage {
    pub image: Vec<u8>,
    pub signature: Vec<u8>,
}

/// The image for iOS 17 and later, which needs a ticket for each phone.
pub struct PersonalizedImage {
    pub image: Vec<u8>,
    pub trust_cache: Vec<u8>,
    pub manifest: plist::Dictionary,
}

impl SignedImage {
    /// Reads it from `folder`, or from Xcode. A folder may hold one for each version, such as `16.4`.
    pub fn read(folder: Option<&Path>, major: u32, minor: u32) -> Result<Self, IosError> {
        let xcode = PathBuf::from(env::var_os("DEVELOPER_DIR").unwrap_or(XCODE.into()));
        let xcode = xcode.join("Platforms/iPhoneOS.platform/DeviceSupport");
        let folder = locate(folder.unwrap_or(&xcode), &format!("{major}.{minor}"), OLD_IMAGE)?;
        let signature = read(&folder.join(format!("{OLD_IMAGE}.signature")))?;
        Ok(Self { image: read(&folder.join(OLD_IMAGE))?, signature })
    }
}

impl PersonalizedImage {
    /// Reads it from `folder`, or from Xcode.
    pub fn read(folder: Option<&Path>) -> Result<Self, IosError> {
        let folder = locate(folder.unwrap_or(Path::new(XCODE_IMAGES)), "Restore", MANIFEST)?;
        let manifest_path = folder.join(MANIFEST);
        let manifest: plist::Dictionary = plist::from_bytes(&read(&manifest_path)?)
            .map_err(|_| no_image(&manifest_path, "it is no property list"))?;
        // Xcode's files have the names that the manifest gives them.
        let path_of = |usual_name: &str, part: &str| {
            let identities = manifest.get("BuildIdentities").and_then(plist::Value::as_array);
            let named = identities.into_iter().flatten().find_map(|identity| {
                let keys = ["Manifest", part, "Info", "Path"];
                keys.iter()
                    .try_fold(identity, |value, key| value.as_dictionary()?.get(key))?
                    .as_string()
            });
            let is_within = |name: &&str| !name.contains("..") && !Path::new(name).has_root();
            let named = named.filter(is_within).map(|name| folder.join(name));
            named.filter(|path| path.is_file()).unwrap_or(folder.join(usual_name))
        };
        Ok(Self {
            image: read(&path_of("Image.dmg", "PersonalizedDMG"))?,
            trust_cache: read(&path_of("Image.dmg.trustcache", "LoadableTrustCache"))?,
            manifest,
        })
    }
}

/// `folder` or its `subfolder`, whichever has the file.
fn locate(folder: &Path, subfolder: &str, file: &str) -> Result<PathBuf, IosError> {
    let mut candidates = [folder.join(subfolder), folder.into()].into_iter();
    let cause = format!("neither it nor its folder {subfolder} has {file}");
    candidates
        .find(|candidate| candidate.join(file).is_file())
        .ok_or_else(|| no_image(folder, &cause))
}

fn read(path: &Path) -> Result<Vec<u8>, IosError> {
    let size = path.metadata().map(|file| if file.is_file() { file.len() } else { 0 });
    match size.map_err(|error| no_image(path, &error.kind().to_string()))? {
        1..=MAX_FILE_BYTES => fs::read(path).map_err(|error| no_image(path, &error.to_string())),
        _ => Err(no_image(path, "it is empty, or over 512 MiB")),
    }
}

fn no_image(path: &Path, cause: &str) -> IosError {
    IosError::NoImageFiles(format!("{}: {cause}", path.display()))
}
