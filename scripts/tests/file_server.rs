//! Stands in for a release host: serves the working directory on loopback, and prints its port.
//!
//! It is in Rust because that is the one language a Cronjet checkout can count on.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

fn main() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("{}", listener.local_addr()?.port());
    listener.incoming().try_for_each(|client| answer(&client?))
}

fn answer(mut client: &TcpStream) -> io::Result<()> {
    let request: Vec<String> =
        BufReader::new(client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let path = request.first().and_then(|line| line.split(' ').nth(1)).filter(|path| !path.contains(".."));
    let (status, body) = match path.and_then(|path| fs::read(format!(".{path}")).ok()) {
        Some(contents) => ("200 OK", contents),
        None => ("404 Not Found", Vec::new()),
    };
    write!(client, "HTTP/1.0 {status}\r\nContent-Length: {}\r\n\r\n", body.len())?;
    client.write_all(&body)
}
