use std::io;

/// Why a process cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ProbeError {
    /// The process has exited, or never existed.
    #[error("no process {pid} is running; check the id")]
    Gone {
        /// The id that was asked for.
        pid: u32,
    },
    /// The system refused to report on the process.
    #[error("cannot read process {pid} ({cause}); run as the user who owns it")]
    Refused {
        /// The id that was asked for.
        pid: u32,
        /// The system's reason.
        cause: io::Error,
    },
}
