//! The adb server's protocol: one connection for each request.

use std::{
    env,
    io::{self, BufReader, Read, Write},
    net::{SocketAddr, TcpStream, ToSocketAddrs},
    time::{Duration, Instant},
};

use super::error::AndroidError;

/// For a whole request. dumpsys itself gives up on a service after 10 s.
const TIMEOUT: Duration = Duration::from_secs(12);
/// A window's dump is about 40 KiB.
const MAX_OUTPUT_BYTES: u64 = 4 << 20;

/// The user's adb server.
#[derive(Clone, Copy)]
pub struct Server(SocketAddr);

struct Connection {
    stream: TcpStream,
    deadline: Instant,
}

impl Server {
    /// Finds the server that adb itself would use.
    pub fn find() -> Result<Self, AndroidError> {
        let setting = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let (host, port) = match setting("ADB_SERVER_SOCKET") {
            Some(socket) => {
                let parts = socket
                    .strip_prefix("tcp:")
                    .map(|rest| rest.rsplit_once(':').unwrap_or(("localhost", rest)));
                (parts.and_then(|(host, port)| Some((host.to_owned(), port.parse().ok()?))))
                    .ok_or(AndroidError::BadSetting("ADB_SERVER_SOCKET", socket, "tcp:HOST:PORT"))?
            }
            None => {
                let port = setting("ANDROID_ADB_SERVER_PORT").unwrap_or("5037".into());
                let port: u16 = port.parse().map_err(|_| {
                    AndroidError::BadSetting("ANDROID_ADB_SERVER_PORT", port, "a port's number")
                })?;
                (setting("ANDROID_ADB_SERVER_ADDRESS").unwrap_or("127.0.0.1".into()), port)
            }
        };
        let mut addresses =
            (host.trim_matches(['[', ']']), port).to_socket_addrs().into_iter().flatten();
        match addresses.find(|address| TcpStream::connect_timeout(address, TIMEOUT).is_ok()) {
            Some(address) => Ok(Self(address)),
            None if which::which("adb").is_ok() => {
                Err(AndroidError::NoServer(format!("{host}:{port}")))
            }
            None => Err(AndroidError::NoAdb(format!("{host}:{port}"))),
        }
    }

    /// A question to the server itself.
    pub fn ask(&self, request: &str) -> io::Result<String> {
        let mut connection = self.connect()?;
        connection.request(request)?;
        connection.read_prefixed_text()
    }

    /// A command's standard output. With `has_v2`, one that was cut short is an error.
    pub fn shell(&self, serial: &str, has_v2: bool, command: &str) -> io::Result<String> {
        let mut connection = self.connect()?;
        connection.request(&format!("host:transport:{serial}"))?;
        connection.request(&format!("shell{}:{command}", if has_v2 { ",v2,raw" } else { "" }))?;
        let (mut input, mut output) =
            (BufReader::with_capacity(64 << 10, connection).take(MAX_OUTPUT_BYTES), Vec::new());
        let read = if has_v2 {
            read_packets(&mut input, &mut output)
        } else {
            input.read_to_end(&mut output).map(drop)
        };
        if input.limit() == 0 {
            return Err(io::Error::other("the device printed over 4 MiB"));
        }
        read?;
        Ok(String::from_utf8(output)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()))
    }

    fn connect(&self) -> io::Result<Connection> {
        let stream = TcpStream::connect_timeout(&self.0, TIMEOUT)?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        Ok(Connection { stream, deadline: Instant::now() + TIMEOUT })
    }
}

fn read_packets(input: &mut impl Read, output: &mut Vec<u8>) -> io::Result<()> {
    const STDOUT: u8 = 1;
    const EXIT: u8 = 3;
    loop {
        let mut head = [0; 5];
        input.read_exact(&mut head)?;
        let [id, length @ ..] = head;
        let mut data = input.take(u32::from_le_bytes(length).into());
        match id {
            STDOUT => _ = data.read_to_end(output)?,
            EXIT => return Ok(()),
            _ => _ = io::copy(&mut data, &mut io::sink())?,
        }
    }
}

impl Connection {
    fn request(&mut self, text: &str) -> io::Result<()> {
        let length =
            u16::try_from(text.len()).map_err(|_| io::Error::other("a name is too long"))?;
        self.stream.write_all(format!("{length:04x}{text}").as_bytes())?;
        match &self.read_four_bytes()? {
            b"OKAY" => Ok(()),
            b"FAIL" => Err(io::Error::other(self.read_prefixed_text()?)),
            _ => Err(not_adb()),
        }
    }

    fn read_four_bytes(&mut self) -> io::Result<[u8; 4]> {
        let mut bytes = [0; 4];
        self.read_exact(&mut bytes).map(|()| bytes)
    }

    fn read_prefixed_text(&mut self) -> io::Result<String> {
        let length = u16::from_str_radix(&String::from_utf8_lossy(&self.read_four_bytes()?), 16)
            .map_err(|_| not_adb())?;
        let mut text = vec![0; length.into()];
        self.read_exact(&mut text).map(|()| String::from_utf8_lossy(&text).into())
    }
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let is_timeout = |error: &io::Error| {
            matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut)
        };
        match self.stream.read(buffer) {
            read if Instant::now() < self.deadline && !read.as_ref().is_err_and(is_timeout) => read,
            _ => Err(io::Error::other(format!("there was no whole answer within {TIMEOUT:?}"))),
        }
    }
}

fn not_adb() -> io::Error {
    io::Error::other("what answered is no adb server")
}

/// One word for the device's shell, whatever is in it.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\0', "").replace('\'', r"'\''"))
}

/// A command without its arguments, such as `dumpsys gfxinfo`.
pub fn command_name(command: &str) -> String {
    match Vec::from_iter(command.split(' ').take(3))[..] {
        ["dumpsys", service, flag] if flag.starts_with("--") => format!("dumpsys {service} {flag}"),
        ["dumpsys", service, ..] => format!("dumpsys {service}"),
        ["date", _, "logcat"] => "logcat".into(),
        [program, ..] => program.into(),
        [] => String::new(),
    }
}
