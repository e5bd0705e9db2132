//! The live page's server: one request for each connection, each on a thread of its own.
//!
//! Any program on the machine can connect, and so can any web page through the user's browser. The
//! token keeps both out. `Host` and `Origin` are checked too, against a name that is made to point here.

use std::{
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    thread,
    time::{Duration, Instant},
};

use httparse::{EMPTY_HEADER, Request, Status};
use sha2::{Digest, Sha256};

const MAX_CONNECTIONS: usize = 32;
/// Browsers send the cookies of every other server on localhost.
const MAX_REQUEST_BYTES: usize = 32 << 10;
const MAX_MARKER_CHARS: usize = 200;
const TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Site {
    pub port: u16,
    pub token: String,
    pub page: Box<dyn Fn() -> Option<String> + Send + Sync>,
    pub mark: Box<dyn Fn(&str) + Send + Sync>,
}

struct Response {
    status: &'static str,
    html: String,
}

impl Response {
    fn of(status: &'static str) -> Self {
        Self { status, html: status.into() }
    }
}

impl Site {
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    pub fn serve(&self, listener: &TcpListener) {
        let open = &AtomicUsize::new(0);
        thread::scope(|scope| {
            for stream in listener.incoming() {
                match stream {
                    Ok(stream) if open.load(SeqCst) < MAX_CONNECTIONS => {
                        open.fetch_add(1, SeqCst);
                        scope.spawn(move || {
                            _ = self.answer(stream);
                            open.fetch_sub(1, SeqCst);
                        });
                    }
                    Ok(_) => {}
                    // Out of descriptors, perhaps. Trying again at once would spin.
                    Err(_) => thread::sleep(Duration::from_secs(1)),
                }
            }
        });
    }

    fn answer(&self, mut stream: TcpStream) -> io::Result<()> {
        stream.set_read_timeout(Some(TIMEOUT))?;
        stream.set_write_timeout(Some(TIMEOUT))?;
        let (began, mut bytes, mut length) = (Instant::now(), vec![0; MAX_REQUEST_BYTES], 0);
        let Response { status, html } = loop {
            match stream.read(&mut bytes[length..])? {
                read @ 1.. if began.elapsed() < TIMEOUT => length += read,
                _ => break Response::of("400 Bad Request"),
            }
            if let Some(response) = self.respond(&bytes[..length]) {
                break response;
            }
        };
        let head = format!(
            "HTTP/1.1 {status}\r\nContent-Type: text/html; charset=utf-8\r\nContent-Length: {}\r\nCache-Control: no-store\r\n\
             X-Frame-Options: DENY\r\nReferrer-Policy: same-origin\r\nConnection: close\r\n\r\n",
            html.len()
        );
        stream.write_all((head + &html).as_bytes())
    }

    /// `None` if the request is not whole yet.
    fn respond(&self, bytes: &[u8]) -> Option<Response> {
        let mut headers = [EMPTY_HEADER; 64];
        let mut request = Request::new(&mut headers);
        let body = match request.parse(bytes) {
            Ok(Status::Complete(head_length)) => &bytes[head_length..],
            Ok(Status::Partial) => return None,
            Err(_) => return Some(Response::of("400 Bad Request")),
        };
        let header = |name: &str| {
            let header =
                request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
            header.map(|header| String::from_utf8_lossy(header.value))
        };
        let host = header("host").unwrap_or_default();
        let is_our_host =
            ["127.0.0.1", "localhost"].iter().any(|name| host == format!("{name}:{}", self.port));
        let is_our_origin =
            header("origin").is_none_or(|origin| origin == format!("http://{host}"));
        let (token, page) =
            request.path?.trim_start_matches('/').split_once('/').unwrap_or_default();
        // Hashes are compared, so that the time it takes says nothing of the token.
        if !is_our_host || !is_our_origin || Sha256::digest(token) != Sha256::digest(&self.token) {
            return Some(Response::of("403 Forbidden"));
        }
        Some(match (request.method?, page) {
            ("GET", "") => match (self.page)() {
                Some(html) => Response { status: "200 OK", html },
                None => Response::of("503 Service Unavailable"),
            },
            ("POST", "mark") => {
                match header("content-length").and_then(|length| length.parse().ok()) {
                    Some(length @ 1..=MAX_REQUEST_BYTES) => {
                        let name = String::from_utf8_lossy(body.get(..length)?);
                        (self.mark)(&String::from_iter(name.chars().take(MAX_MARKER_CHARS)));
                        Response::of("200 OK")
                    }
                    _ => Response::of("400 Bad Request"),
                }
            }
            _ => Response::of("404 Not Found"),
        })
    }
}
