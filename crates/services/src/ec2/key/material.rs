//! A public key, as a task or AWS gives one.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use settle_engine::prelude::*;
use ssh_key::PublicKey;

pub(super) struct Material(String);

/// PEM's and OpenSSH's armour, or PuTTY's.
fn is_private(text: &str) -> bool {
    text.contains("PRIVATE KEY") || text.contains("PuTTY-User-Key-File")
}

impl Material {
    pub fn new(text: &str) -> Result<Self> {
        if is_private(text) {
            return Err(Finding::refused("`key_material` holds a private key, and was not sent")
                .next_step("Give the public key, which `ssh-keygen -y -f FILE` prints."));
        }
        Ok(Self(text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n")))
    }

    pub fn encoded(&self) -> String {
        STANDARD.encode(&self.0)
    }

    /// Whether both are one key, whatever their comments. Only OpenSSH's form can be compared.
    pub fn is_same_as(&self, other: &str) -> Option<bool> {
        let parse = |text: &str| PublicKey::from_openssh(text.trim()).ok();
        Some(parse(&self.0)?.key_data() == parse(other)?.key_data())
    }
}
