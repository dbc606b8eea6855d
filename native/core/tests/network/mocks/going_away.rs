//! A server that shuts down just as a call arrives. h2's own server would still take that call, so
//! these frames are written by hand, after RFC 9113.

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy, sink};
use tokio::net::TcpStream;

const PREFACE_BYTES: usize = 24;
const HEADERS: u8 = 1;
/// Allows 100 streams.
const SETTINGS: [u8; 15] = [0, 0, 6, 4, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0, 100];
/// With the last stream id 0, and no error.
const GOAWAY: [u8; 17] = [0, 0, 8, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];

pub async fn serve(mut socket: TcpStream) -> Option<()> {
    socket.read_exact(&mut [0; PREFACE_BYTES]).await.ok()?;
    socket.write_all(&SETTINGS).await.ok()?;
    let mut head = [0; 9];
    while head[3] != HEADERS {
        socket.read_exact(&mut head).await.ok()?;
        let length = u32::from_be_bytes([0, head[0], head[1], head[2]]);
        socket.read_exact(&mut vec![0; length as usize]).await.ok()?;
    }
    socket.write_all(&GOAWAY).await.ok()?;
    copy(&mut socket, &mut sink()).await.ok().map(drop)
}
