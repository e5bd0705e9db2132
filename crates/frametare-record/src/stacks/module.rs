//! A program or library, with its tables for unwinding.

use std::{
    fs::{self, File},
    ops::Range,
    os::{fd::AsRawFd, unix::fs::MetadataExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use framehop::ExplicitModuleSectionInfo;
use gimli::{BaseAddresses, EhFrame, EhFrameHdr, LittleEndian, UnwindSection};
use object::{Object, ObjectSection, ObjectSegment, ReadCache, ReadRef, read::elf::ElfFile64};

/// Far above the largest browser's.
const MAX_TABLE_BYTES: u64 = 512 << 20;

#[derive(Default)]
pub struct Module {
    /// As the app's process sees it.
    pub path: PathBuf,
    /// Kept open, since the app may be rebuilt or may exit before its functions are named.
    file: Option<File>,
    pub build_id: Option<Vec<u8>>,
    /// Whether it stands for code that was made as the app ran. Its addresses are then the process's own.
    pub is_generated: bool,
    /// Each segment's place in the file, and its address.
    segments: Vec<(Range<u64>, u64)>,
    eh_frame: Option<Section>,
    eh_frame_hdr: Option<Section>,
}

struct Section {
    address: u64,
    bytes: Arc<[u8]>,
}

impl Module {
    /// A file that cannot be read gives a module with a name and nothing else.
    pub fn from_file(path: &Path, file: Option<File>) -> Self {
        let parsed = file.as_ref().and_then(|file| Self::parse(&ReadCache::new(file)));
        Self { path: path.into(), file, ..parsed.unwrap_or_default() }
    }

    pub fn from_image(name: &str, bytes: &[u8]) -> Self {
        Self { path: name.into(), ..Self::parse(bytes).unwrap_or_default() }
    }

    pub fn of_generated_code() -> Self {
        Self { path: "[generated code]".into(), is_generated: true, ..Self::default() }
    }

    fn parse<'a>(data: impl ReadRef<'a>) -> Option<Self> {
        let elf = ElfFile64::<object::LittleEndian, _>::parse(data).ok()?;
        let section = |name| {
            let section =
                elf.section_by_name(name).filter(|section| section.size() <= MAX_TABLE_BYTES)?;
            Some(Section { address: section.address(), bytes: section.data().ok()?.into() })
        };
        let segments = elf.segments().map(|segment| {
            let (start, length) = segment.file_range();
            (start..start.saturating_add(length), segment.address())
        });
        Some(Self {
            build_id: elf.build_id().ok().flatten().map(Vec::from),
            segments: segments.collect(),
            eh_frame: section(".eh_frame"),
            eh_frame_hdr: section(".eh_frame_hdr"),
            ..Self::default()
        })
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// A path at which this very file can be opened now.
    pub fn readable_path(&self) -> Option<PathBuf> {
        let file = self.file.as_ref()?;
        let identity = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
        let is_still_there =
            fs::metadata(&self.path).map(identity).ok() == file.metadata().map(identity).ok();
        Some(if is_still_there {
            self.path.clone()
        } else {
            format!("/proc/self/fd/{}", file.as_raw_fd()).into()
        })
    }

    /// The address that the file gives to the code at this offset in it.
    pub fn address_of(&self, offset: u64) -> u64 {
        let segment = self.segments.iter().find(|(range, _)| range.contains(&offset));
        segment.map_or(offset, |(range, address)| address.wrapping_add(offset - range.start))
    }

    /// The start of the function that has `address`. A stripped file still has this.
    pub fn function_start(&self, address: u64) -> Option<u64> {
        let (index, table) = (self.eh_frame_hdr.as_ref()?, self.eh_frame.as_ref()?);
        let bases =
            BaseAddresses::default().set_eh_frame_hdr(index.address).set_eh_frame(table.address);
        let index = EhFrameHdr::new(&index.bytes, LittleEndian).parse(&bases, 8).ok()?;
        let table = EhFrame::new(&table.bytes, LittleEndian);
        let entry =
            index.table()?.fde_for_address(&table, &bases, address, EhFrame::cie_from_offset);
        Some(entry.ok()?.initial_address())
    }

    pub fn unwind_tables(&self) -> ExplicitModuleSectionInfo<Arc<[u8]>> {
        let range = |section: &Section| {
            section.address..section.address.saturating_add(section.bytes.len() as u64)
        };
        ExplicitModuleSectionInfo {
            eh_frame_svma: self.eh_frame.as_ref().map(range),
            eh_frame: self.eh_frame.as_ref().map(|section| section.bytes.clone()),
            eh_frame_hdr_svma: self.eh_frame_hdr.as_ref().map(range),
            eh_frame_hdr: self.eh_frame_hdr.as_ref().map(|section| section.bytes.clone()),
            ..Default::default()
        }
    }
}
