//! The threads that zones and a profile are of.

/// The most threads in a recording. Further ones count as one.
pub const MAX_THREADS: usize = 65_536;

/// One of an app's threads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AppThread {
    /// Its process.
    pub pid: u32,
    /// Its id, which is the system's on Linux.
    pub id: u32,
    /// What the app calls it, or `main`, or such as `thread 812`.
    pub name: String,
}

/// The name to show for a thread. `own_name` is `None` if the app gave it none.
pub fn thread_name(pid: u32, id: u32, own_name: Option<&str>) -> String {
    match own_name {
        _ if id == pid => "main".into(),
        Some(name) => name.into(),
        None => format!("thread {id}"),
    }
}
