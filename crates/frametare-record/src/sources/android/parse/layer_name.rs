//! What a layer is, by its name. Hashes, process ids and numbers in names change from run to run.

/// A SurfaceFlinger layer's name, taken apart.
#[derive(Debug, PartialEq)]
pub struct LayerName {
    /// Otherwise it is a window, a container, or anything else.
    pub is_surface_view: bool,
    /// The name without what changes from run to run, and without `(BLAST)`.
    pub stem: String,
    is_blast: bool,
    has_hash: bool,
    /// The process that owns the layer, on the builds that say.
    pub pid: Option<u32>,
}

impl LayerName {
    pub fn parse(name: &str) -> Self {
        let name = without_suffix(name, "#", char::is_ascii_digit).unwrap_or(name);
        let unhashed =
            name.split_once(' ').filter(|(hash, _)| is_all(hash, char::is_ascii_hexdigit));
        let name = unhashed.map_or(name, |(_, rest)| rest);
        let name = name.strip_prefix("VRI-").unwrap_or(name);
        let unblasted = name.strip_suffix("(BLAST)");
        let mut stem = unblasted.unwrap_or(name);
        while let Some(shorter) = without_suffix(stem, "@", char::is_ascii_hexdigit) {
            stem = shorter;
        }
        let pid = stem.rsplit_once("$_").and_then(|(_, pid)| pid.parse().ok());
        let stem = without_pid(stem);
        Self {
            is_surface_view: stem.starts_with("SurfaceView"),
            stem: stem.into(),
            is_blast: unblasted.is_some(),
            has_hash: unhashed.is_some(),
            pid,
        }
    }

    /// Its stream's name. A window's layer must not have the name of the window's own stream.
    pub fn title(&self) -> String {
        let blast = if self.is_blast { "(BLAST)" } else { "" };
        let suffix = if self.is_surface_view { "" } else { " (layer)" };
        format!("{}{blast}{suffix}", self.stem)
    }

    /// Whether it is a window or a SurfaceView of this package.
    pub fn is_surface_of(&self, package: &str) -> bool {
        match self.is_surface_view {
            true => names_package(&self.stem, package),
            false => self.stem.split('/').next() == Some(package),
        }
    }

    /// Whether it only holds `other`, which has the buffers.
    pub fn is_container_of(&self, other: &Self) -> bool {
        self.stem == other.stem
            && match self.is_surface_view {
                true => !self.is_blast && other.is_blast,
                false => self.has_hash && !other.has_hash,
            }
    }

    /// Whether it is the layer of a window with this title.
    pub fn is_of_window(&self, title: &str) -> bool {
        let activity = |name: &str| {
            let (package, activity) = name.split_once('/')?;
            Some(activity.strip_prefix(package).unwrap_or(activity).to_owned())
        };
        self.stem == title || activity(title).is_some_and(|name| Some(name) == activity(&self.stem))
    }
}

/// Whether `text` has this package as a whole name: `com.example` is not in `com.example.other/…`.
pub fn names_package(text: &str, package: &str) -> bool {
    let is_part = |character: char| character.is_alphanumeric() || matches!(character, '.' | '_');
    text.match_indices(package).any(|(at, _)| {
        !text[..at].ends_with(is_part) && !text[at + package.len()..].starts_with(is_part)
    })
}

/// A window's title without the hash of a popup, or the process id that some vendors add.
pub(super) fn stable_title(title: &str) -> &str {
    let popup = without_suffix(title, ":", char::is_ascii_hexdigit);
    without_pid(popup.filter(|start| *start == "PopupWindow").unwrap_or(title))
}

fn without_pid(name: &str) -> &str {
    without_suffix(name, "$_", char::is_ascii_digit).unwrap_or(name)
}

fn without_suffix<'a>(name: &'a str, mark: &str, is_digit: fn(&char) -> bool) -> Option<&'a str> {
    name.rsplit_once(mark).filter(|(_, number)| is_all(number, is_digit)).map(|(start, _)| start)
}

fn is_all(text: &str, is_digit: fn(&char) -> bool) -> bool {
    !text.is_empty() && text.chars().all(|character| is_digit(&character))
}
