//! Ansible Vault's format 1.1 and 1.2: PBKDF2, AES-256 in counter mode, and an HMAC.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use ctr::cipher::{KeyIvInit, StreamCipher};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::value::{Fault, Result, fail};

const HEADER: &[u8] = b"$ANSIBLE_VAULT;";
const MARK: &[u8] = "\u{feff}".as_bytes();
const ROUNDS: u32 = 10_000;

#[derive(Default)]
pub struct Vault {
    passwords: Vec<Vec<u8>>,
    /// A program that would print one more, and was not run.
    withheld: Option<String>,
    /// Deriving a key is slow by design, so each text is opened once.
    opened: RefCell<HashMap<Vec<u8>, Vec<u8>>>,
}

pub fn is_vaulted(bytes: &[u8]) -> bool {
    without_mark(bytes).starts_with(HEADER)
}

pub fn is_vaulted_file(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(32).read_to_end(&mut start)).is_ok()
        && is_vaulted(&start)
}

fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(MARK).unwrap_or(bytes)
}

impl Vault {
    pub fn new(passwords: Vec<Vec<u8>>, withheld: Option<String>) -> Self {
        // A byte-order mark is part of the password if Ansible was given the same file.
        let bare = passwords.iter().filter_map(|password| password.strip_prefix(MARK));
        let bare: Vec<_> = bare.map(|password| password.trim_ascii().to_vec()).collect();
        Self { passwords: [passwords, bare].concat(), withheld, opened: RefCell::default() }
    }

    pub fn open(&self, vaulted: &[u8]) -> Result<Vec<u8>> {
        if let Some(known) = self.opened.borrow().get(vaulted) {
            return Ok(known.clone());
        }
        let [salt, signature, sealed] =
            parts(vaulted).ok_or_else(|| Fault::new("this is not in Ansible Vault's format"))?;
        let plain = self
            .passwords
            .iter()
            .find_map(|password| decrypt(password, &salt, &signature, &sealed));
        let Some(plain) = plain else {
            return match &self.withheld {
                Some(name) => fail(format!(
                    "this is vaulted, and {name} is a program, which a check runs only when given with --vault-password-file"
                )),
                None if self.passwords.is_empty() => {
                    fail("this is vaulted; give --vault-password-file")
                }
                None if self.passwords.iter().any(|password| !is_text(password)) => fail(
                    "no vault password that was given opens this, and one is not UTF-8 text; save its file with the UTF-8 encoding",
                ),
                None => fail("no vault password that was given opens this"),
            };
        };
        self.opened.borrow_mut().insert(vaulted.to_vec(), plain.clone());
        Ok(plain)
    }
}

fn is_text(password: &[u8]) -> bool {
    str::from_utf8(password).is_ok_and(|text| !text.contains('\0'))
}

fn parts(vaulted: &[u8]) -> Option<[Vec<u8>; 3]> {
    let (header, body) =
        str::from_utf8(without_mark(vaulted)).ok()?.trim_start().split_once(['\n', '\r'])?;
    (header.split(';').nth(2)?.trim() == "AES256").then_some(())?;
    let body = hex::decode(body.split_whitespace().collect::<String>()).ok()?;
    let parts = body.splitn(3, |byte| *byte == b'\n').map(|part| hex::decode(part).ok());
    parts.collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn decrypt(password: &[u8], salt: &[u8], signature: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
    let mut keys = [0; 80];
    pbkdf2::pbkdf2_hmac::<Sha256>(password, salt, ROUNDS, &mut keys);
    Hmac::<Sha256>::new_from_slice(&keys[32..64])
        .ok()?
        .chain_update(sealed)
        .verify_slice(signature)
        .ok()?;
    let mut plain = sealed.to_vec();
    ctr::Ctr128BE::<aes::Aes256>::new_from_slices(&keys[..32], &keys[64..])
        .ok()?
        .apply_keystream(&mut plain);
    plain.truncate(plain.len().checked_sub(usize::from(*plain.last()?))?);
    Some(plain)
}
