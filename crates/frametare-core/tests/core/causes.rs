//! A cause's words are its name in files and on the link.

use frametare_core::Cause;

#[test]
fn a_cause_is_read_back_from_its_words() {
    let named = [
        (Cause::GpuOrDisplay, "GPU or display"),
        (Cause::Gpu, "GPU"),
        (Cause::Display, "display"),
        (Cause::Lost, "unknown: entries lost"),
        (Cause::Draw, "draw"),
        (Cause::View("TableView".into()), "draw: TableView"),
        (Cause::Task("C:\\src\\sync.rs".into(), 88), "task: C:\\src\\sync.rs:88"),
        (Cause::Stage("swap and GPU".into()), "stage: swap and GPU"),
    ];
    for (cause, words) in named {
        assert_eq!((Cause::from_name(words), cause.to_string()), (cause, words.into()));
    }
}

#[test]
fn words_that_no_cause_has_are_kept_as_they_came() {
    for words in ["", "garbage collection", "draw: a::B", "task: sync.rs:088", "task: sync.rs"] {
        assert_eq!(Cause::from_name(words), Cause::Other(words.into()));
        assert_eq!(Cause::from_name(words).to_string(), words);
    }
}
