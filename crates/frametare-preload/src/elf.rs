//! The dynamic tables of the program and the libraries that are loaded.
//!
//! They are read directly. `dlsym` would allocate and take locks, and sanitizers replace it.

use core::{
    ffi::{c_char, c_int, c_void},
    ops::ControlFlow,
    ptr, slice,
    sync::atomic::{AtomicUsize, Ordering::Release},
};

use crate::environment::bytes_of;

const PT_LOAD: u32 = 1;
const PT_DYNAMIC: u32 = 2;
const PT_GNU_RELRO: u32 = 0x6474_E552;
const PROT_READ: c_int = 1;
const PROT_WRITE: c_int = 2;
const PROT_EXEC: c_int = 4;

/// The start of `struct dl_phdr_info`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Object {
    pub base: usize,
    /// Empty for the program.
    pub path: *const c_char,
    segments: *const Segment,
    segment_count: u16,
    /// How many objects the process has ever loaded.
    pub load_count: u64,
}

#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: u64,
    address: usize,
    physical_address: u64,
    file_bytes: u64,
    memory_bytes: usize,
    alignment: u64,
}

#[repr(C)]
pub struct Symbol {
    name: u32,
    info: u8,
    other: u8,
    section: u16,
    pub value: usize,
    size: u64,
}

#[repr(C)]
pub struct Relocation {
    pub offset: usize,
    kind: u32,
    pub symbol: u32,
    addend: i64,
}

/// The tables of one object. A table that it lacks is null.
pub struct Tables {
    base: usize,
    strings: *const c_char,
    symbols: *const Symbol,
    versions: *const u16,
    gnu_hash: *const u32,
    hash: *const u32,
    /// Those that name a symbol: of data, and of calls.
    pub relocations: [&'static [Relocation]; 2],
}

type Visit = unsafe extern "C" fn(*const Object, usize, *mut c_void) -> c_int;

unsafe extern "C" {
    fn dl_iterate_phdr(visit: Visit, data: *mut c_void) -> c_int;
    fn mprotect(address: usize, bytes: usize, protection: c_int) -> c_int;
    safe fn getpagesize() -> c_int;
}

/// Visits the objects in the order of their loading. None is unloaded meanwhile.
pub fn for_each_object(mut visit: impl FnMut(&Object) -> ControlFlow<()>) {
    type Visitor<'a> = &'a mut dyn FnMut(&Object) -> ControlFlow<()>;
    unsafe extern "C" fn forward(object: *const Object, _: usize, data: *mut c_void) -> c_int {
        // SAFETY: `data` is the visitor below, and the loader describes an object.
        unsafe { (*data.cast::<Visitor>())(&*object).is_break().into() }
    }
    let mut visitor: Visitor = &mut visit;
    // SAFETY: `forward` gets the type that it expects.
    unsafe { dl_iterate_phdr(forward, (&raw mut visitor).cast()) };
}

/// The first answer that an object gives.
pub fn find_in_objects<T>(mut answer: impl FnMut(&Object) -> Option<T>) -> Option<T> {
    let mut found = None;
    for_each_object(|object| {
        found = answer(object);
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    found
}

impl Object {
    fn segments(&self, kind: u32) -> impl Iterator<Item = &Segment> {
        // SAFETY: the loader keeps so many segments there.
        let all = unsafe { slice::from_raw_parts(self.segments, self.segment_count.into()) };
        all.iter().filter(move |segment| segment.kind == kind)
    }

    fn segment_at(&self, address: usize) -> Option<&Segment> {
        let offset = address.wrapping_sub(self.base);
        self.segments(PT_LOAD)
            .find(|segment| offset.wrapping_sub(segment.address) < segment.memory_bytes)
    }

    pub fn contains(&self, address: usize) -> bool {
        self.segment_at(address).is_some()
    }

    /// `None` if it has no symbols.
    pub fn tables(&self) -> Option<Tables> {
        let dynamic = self.base.wrapping_add(self.segments(PT_DYNAMIC).next()?.address);
        let entry = |wanted: usize| {
            // SAFETY: the entries are pairs of a tag and a value, and the last has the tag 0.
            let all = (0..).map(|index| unsafe { *(dynamic as *const [usize; 2]).add(index) });
            let found = all.take_while(|[tag, _]| *tag != 0).find(|[tag, _]| *tag == wanted);
            found.map_or(0, |[_, value]| value)
        };
        // The loader adds the base to these, unless they are read-only.
        let table = |tag| match entry(tag) {
            offset if (1..self.base).contains(&offset) => self.base.wrapping_add(offset),
            address => address,
        };
        let relocations = |start: usize, bytes: usize| match start {
            0 => &[][..],
            // SAFETY: the table has that size, and stays while the object is loaded.
            _ => unsafe {
                slice::from_raw_parts(start as *const Relocation, bytes / size_of::<Relocation>())
            },
        };
        let [strings, symbols, versions, gnu_hash, hash, of_data, of_calls] =
            [5, 6, 0x6FFF_FFF0, 0x6FFF_FEF5, 4, 7, 23].map(table);
        let [data_bytes, call_bytes, relative_count] = [8, 2, 0x6FFF_FFF9].map(entry);
        let of_data = relocations(of_data, data_bytes).get(relative_count..).unwrap_or_default();
        (strings != 0 && symbols != 0).then(|| Tables {
            base: self.base,
            strings: strings as _,
            symbols: symbols as _,
            versions: versions as _,
            gnu_hash: gnu_hash as _,
            hash: hash as _,
            relocations: [of_data, relocations(of_calls, call_bytes)],
        })
    }

    /// Changes a word of the object, unless the system refuses. Its page keeps its protection.
    ///
    /// # Safety
    /// The process goes on working with the new value.
    pub unsafe fn write(&self, address: usize, value: usize) {
        let Some(segment) = self.segment_at(address) else { return };
        let page_of = |address: usize| address & (getpagesize() as usize).wrapping_neg();
        let is_sealed = self.segments(PT_GNU_RELRO).any(|relro| {
            let start = self.base.wrapping_add(relro.address);
            (page_of(start)..page_of(start.wrapping_add(relro.memory_bytes))).contains(&address)
        });
        let is_writable = segment.flags & 2 != 0 && !is_sealed;
        let protection = PROT_READ | if segment.flags & 1 != 0 { PROT_EXEC } else { 0 };
        // SAFETY: the page is the object's, and other threads can read and run it throughout.
        unsafe {
            if is_writable || mprotect(page_of(address), 1, protection | PROT_WRITE) == 0 {
                AtomicUsize::from_ptr(address as *mut usize).store(value, Release);
            }
            if !is_writable {
                mprotect(page_of(address), 1, protection);
            }
        }
    }
}

impl Tables {
    pub fn symbol(&self, index: u32) -> &Symbol {
        // SAFETY: every index comes from the object's own tables.
        unsafe { &*self.symbols.add(index as usize) }
    }

    pub fn name_of(&self, symbol: &Symbol) -> &[u8] {
        // SAFETY: a symbol's name is a C string in the table of strings.
        unsafe { bytes_of(self.strings.add(symbol.name as usize)) }
    }

    /// `None` unless the symbol is a function that the object defines.
    pub fn address_of(&self, symbol: &Symbol) -> Option<usize> {
        const STT_FUNC: u8 = 2;
        let is_function = symbol.info & 0xF == STT_FUNC && symbol.section != 0;
        is_function.then(|| self.base.wrapping_add(symbol.value))
    }

    /// The default version of a function that the object defines.
    pub fn function(&self, name: &[u8]) -> Option<usize> {
        const HIDDEN: u16 = 0x8000;
        let hash = name
            .iter()
            .fold(5381_u32, |hash, byte| hash.wrapping_mul(33).wrapping_add(u32::from(*byte)));
        let candidates = match self.gnu_table() {
            Some(table) => table.chain(hash.checked_rem(table.buckets.len() as u32)?),
            None => self.all_symbols(),
        };
        candidates.into_iter().find_map(|index| {
            // SAFETY: the table of versions has an entry for each symbol.
            let version = unsafe { self.versions.as_ref().map(|_| *self.versions.add(index as _)) };
            let symbol = self.symbol(index);
            let is_wanted = version.unwrap_or(0) & HIDDEN == 0 && self.name_of(symbol) == name;
            is_wanted.then(|| self.address_of(symbol))?
        })
    }

    /// The indices of its symbols.
    pub fn all_symbols(&self) -> core::ops::Range<u32> {
        let count = match self.gnu_table() {
            Some(table) => {
                (0..table.buckets.len() as u32).map(|bucket| table.chain(bucket).end).max()
            }
            // SAFETY: the second word of the older kind of hash table is the number of symbols.
            None => unsafe { self.hash.as_ref().map(|_| *self.hash.add(1)) },
        };
        0..count.unwrap_or(0)
    }

    fn gnu_table(&self) -> Option<GnuTable> {
        // SAFETY: the table has a header, a filter of 64-bit words, the buckets and the hashes.
        unsafe {
            let [bucket_count, first_symbol, filter_words, _] =
                *self.gnu_hash.cast::<[u32; 4]>().as_ref()?;
            let buckets = self.gnu_hash.add(4 + 2 * filter_words as usize);
            Some(GnuTable {
                buckets: slice::from_raw_parts(buckets, bucket_count as usize),
                hashes: buckets.add(bucket_count as usize).wrapping_sub(first_symbol as usize),
            })
        }
    }
}

struct GnuTable {
    buckets: &'static [u32],
    /// By the index of a symbol. The last of a bucket is odd.
    hashes: *const u32,
}

impl GnuTable {
    /// The indices of the symbols in one bucket.
    fn chain(&self, bucket: u32) -> core::ops::Range<u32> {
        let Some(&first @ 1..) = self.buckets.get(bucket as usize) else { return 0..0 };
        // SAFETY: each symbol up to the last of the bucket has a hash.
        let is_last =
            |index: &u32| unsafe { ptr::read(self.hashes.wrapping_add(*index as _)) & 1 == 1 };
        first..(first..).find(is_last).map_or(first, |last| last + 1)
    }
}
