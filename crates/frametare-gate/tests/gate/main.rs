//! Verdicts on recordings whose figures are known. The commands have their tests in `frametare`.

mod check;
mod compare;
mod compare_figures;
mod harm;
mod history;
mod shared_runner;
