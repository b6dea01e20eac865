//! Just enough HTTP: one request per connection, and a reply that leaves as it is written.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

pub struct Exchange {
    /// Without the query.
    pub path: String,
    pub body: Vec<u8>,
    headers: HashMap<String, String>,
    reply_headers: String,
    stream: TcpStream,
}

impl Exchange {
    pub fn read(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(&stream);
        let mut lines = reader.by_ref().lines();
        let start = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let path = start.split([' ', '?']).nth(1).ok_or(io::ErrorKind::InvalidData)?.to_owned();
        let mut headers = HashMap::new();
        for line in lines {
            let line = line?;
            let Some((name, value)) = line.split_once(':') else { break };
            headers.insert(name.to_ascii_lowercase(), value.trim().to_owned());
        }
        let length = headers.get("content-length").map_or(Ok(0), |length| length.parse());
        let mut body = vec![0; length.map_err(io::Error::other)?];
        reader.read_exact(&mut body)?;
        Ok(Self { path, body, headers, reply_headers: String::new(), stream })
    }

    /// A request header, by its lowercase name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// Adds a header to the reply, which must not have begun.
    pub fn add_header(&mut self, name: &str, value: impl std::fmt::Display) {
        self.reply_headers += &format!("{name}: {value}\r\n");
    }

    pub fn json(&mut self, status: u16, body: &Value) -> io::Result<()> {
        self.begin(status, "application/json")?;
        self.stream.write_all(body.to_string().as_bytes())
    }

    pub fn begin_events(&mut self) -> io::Result<()> {
        self.begin(200, "text/event-stream")
    }

    /// Sends a server-sent event, whose name is also its `type` field.
    pub fn event(&mut self, name: &str, mut fields: Value) -> io::Result<()> {
        fields["type"] = name.into();
        self.stream.write_all(format!("event: {name}\ndata: {fields}\n\n").as_bytes())
    }

    /// Sends a server-sent event that has no name.
    pub fn data(&mut self, data: impl std::fmt::Display) -> io::Result<()> {
        self.stream.write_all(format!("data: {data}\n\n").as_bytes())
    }

    fn begin(&mut self, status: u16, content_type: &str) -> io::Result<()> {
        self.add_header("content-type", content_type);
        self.add_header("connection", "close");
        let head = format!("HTTP/1.1 {status} Stand-in\r\n{}\r\n", self.reply_headers);
        self.stream.write_all(head.as_bytes())
    }
}
