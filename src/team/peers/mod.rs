//! Mail between teams on different hosts. OpenSSH carries it, and says which host is speaking.

mod authorize;
mod receive;
mod send;

pub use self::authorize::authorize_peer;
pub use self::receive::admit_peer;
