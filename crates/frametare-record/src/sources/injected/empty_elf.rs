//! A 32-bit shared library with nothing in it. Building one would need a second Rust target.

const IS_X86: bool = cfg!(target_arch = "x86_64");

/// What glibc may put for `$PLATFORM` in a 32-bit process on this machine.
pub const PLATFORMS: &[&str] =
    if IS_X86 { &["i386", "i486", "i586", "i686"] } else { &["v7l", "v8l"] };

const HEADER_BYTES: u32 = 52;
const SEGMENT_BYTES: u32 = 32;
const DYNAMIC_AT: u32 = HEADER_BYTES + 3 * SEGMENT_BYTES;
const DYNAMIC_BYTES: u32 = 5 * 8;
/// Zeros, which serve as both an empty table of symbols and an empty table of strings.
const TABLES_AT: u32 = DYNAMIC_AT + DYNAMIC_BYTES;
const FILE_BYTES: u32 = TABLES_AT + 16;

pub fn library() -> Vec<u8> {
    const READ_WRITE: u32 = 6;
    let two_halves = |low: u32, high: u32| low | high << 16;
    // EM_386, or EM_ARM with version 5 of its ABI.
    let (machine, flags) = if IS_X86 { (3, 0) } else { (40, 0x0500_0000) };
    #[rustfmt::skip]
    let words = [
        // The header: 32 bits, little-endian, ET_DYN, three segments and no sections.
        u32::from_le_bytes(*b"\x7fELF"), 0x01_01_01, 0, 0,
        two_halves(3, machine), 1, 0, HEADER_BYTES, 0, flags,
        two_halves(HEADER_BYTES, SEGMENT_BYTES), two_halves(3, 0), 0,
        // PT_LOAD, PT_DYNAMIC, and PT_GNU_STACK, without which the stack would become executable.
        1, 0, 0, 0, FILE_BYTES, FILE_BYTES, READ_WRITE, 0x1_0000,
        2, DYNAMIC_AT, DYNAMIC_AT, DYNAMIC_AT, DYNAMIC_BYTES, DYNAMIC_BYTES, READ_WRITE, 4,
        0x6474_E551, 0, 0, 0, 0, 0, READ_WRITE, 16,
        // DT_STRTAB, DT_SYMTAB, DT_STRSZ, DT_SYMENT and DT_NULL.
        5, TABLES_AT, 6, TABLES_AT, 10, 1, 11, 16, 0, 0,
        0, 0, 0, 0,
    ];
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}
