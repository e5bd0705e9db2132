//! Verdicts on recordings whose figures are known. The commands have their tests in `frametare`.

mod added_runs;
mod check;
mod compare;
mod compare_figures;
mod harm;
mod history;
mod history_rates;
mod shared_runner;
