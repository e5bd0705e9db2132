//! Tables as a terminal shows them.

use frametare_report::Table;
use proptest::{collection::vec, prelude::*};
use unicode_width::UnicodeWidthStr;

fn table(heads: &[&'static str], rows: &[&[&str]]) -> Table {
    let rows = rows.iter().map(|row| row.iter().map(|cell| cell.to_string()).collect());
    Table::new(heads, rows.collect(), vec![]).unwrap()
}

#[test]
fn names_align_left_and_figures_right_whatever_the_characters() {
    let table = table(&["name", "size"], &[&["窓口窓", "1.5 MiB"], &["a\x1b\n", "2 B"]]);
    let expected = "\
name          size
窓口窓     1.5 MiB
a\\u{1b}\\n      2 B
";
    assert_eq!([table.to_string(), table.fitted()], [expected; 2]);
}

#[test]
fn a_name_wraps_before_a_path_in_it_is_cut() {
    let name = "task: examples/a-long-folder/another-long-folder/src/sync.rs:11";
    let text = table(&["cause", "lost", "worst"], &[&[name, "1234.0 ms", "123.0 ms"]]).fitted();
    assert!(text.lines().any(|line| line == &name["task: ".len()..]), "{text}");
}

#[test]
fn columns_that_do_not_fit_go_on_below_beside_whole_names() {
    let name = "ios.foreground.gpu.renderer_utilization";
    let text = table(&["head"; 7], &[&[&[name][..], &["1000.0 MiB"; 6]].concat()]).fitted();
    assert_eq!([name, "1000.0 MiB"].map(|cell| text.matches(cell).count()), [2, 6], "{text}");
}

#[test]
fn a_huge_name_is_cut() {
    let table = table(&["name", "count"], &[&[&"\u{202e}".repeat(70_000), "12"]]);
    for text in [table.to_string(), table.fitted()] {
        assert!(text.ends_with("…\n") && text.lines().all(|line| line.width() <= 100));
    }
}

proptest! {
    #[test]
    fn a_fitted_table_has_80_columns_at_most_and_every_figure_whole(
        name_count in 1..5_usize,
        figure_count in 0..12_usize,
        rows in vec((vec("([a-z:/窓]{0,70} ?){0,3}", 4), vec("[0-9]{1,12} ms", 12)), 1..4),
    ) {
        let cells = rows.iter().map(|(names, figures)| [&names[..name_count], &figures[..figure_count]].concat());
        let heads = vec!["head"; name_count + figure_count];
        let text = Table::new(&heads, cells.collect(), vec![]).unwrap().with_names(name_count).fitted();
        prop_assert!(text.lines().all(|line| line.width() <= 80), "{text}");
        let mut figures = rows.iter().flat_map(|(_, figures)| &figures[..figure_count]);
        prop_assert!(figures.all(|figure| text.contains(figure)), "{text}");
    }
}
