//! Writes zip, tar and gzip files, and reads back what they hold.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipArchive, ZipWriter};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Zip,
    Tar,
    CompressedTar,
    /// One file, without its name.
    Compressed,
}

pub struct Member {
    pub path: PathBuf,
    /// Its name in the archive.
    pub name: String,
}

/// Each member's mode, and a digest of its content or its link's target. Times are left out, so a
/// fresh checkout of the same files holds the same.
pub type Contents = BTreeMap<String, (u32, Vec<u8>)>;

pub fn pack(format: Format, members: &[Member], file: &mut File) -> io::Result<()> {
    let compressed = |file| GzEncoder::new(file, Compression::default());
    match format {
        Format::Zip => zip(members, file),
        Format::Tar => tar(members, file).map(drop),
        Format::CompressedTar => tar(members, compressed(file))?.finish().map(drop),
        Format::Compressed => {
            let mut output = compressed(file);
            for member in members {
                about(
                    member,
                    File::open(&member.path).and_then(|mut it| io::copy(&mut it, &mut output)),
                )?;
            }
            output.finish().map(drop)
        }
    }
}

fn about<T>(member: &Member, result: io::Result<T>) -> io::Result<T> {
    result.map_err(|error| io::Error::other(format!("{}: {error}", member.path.display())))
}

fn tar<W: Write>(members: &[Member], output: W) -> io::Result<W> {
    let mut archive = tar::Builder::new(output);
    archive.follow_symlinks(false);
    archive.sparse(false);
    for member in members {
        about(member, archive.append_path_with_name(&member.path, &member.name))?;
    }
    archive.into_inner()
}

/// A zip file holds what a link leads to.
fn zip(members: &[Member], output: &mut File) -> io::Result<()> {
    let mut archive = ZipWriter::new(io::BufWriter::new(output));
    for member in members {
        let file = about(member, member.path.metadata())?;
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .unix_permissions(file.mode())
            .large_file(file.len() >= 1 << 31)
            .last_modified_time(zip_time(file.mtime()).unwrap_or_default());
        if file.is_dir() {
            archive.add_directory(member.name.as_str(), options)?;
        } else if file.is_file() {
            archive.start_file(member.name.as_str(), options)?;
            about(
                member,
                File::open(&member.path).and_then(|mut it| io::copy(&mut it, &mut archive)),
            )?;
        } else {
            return about(
                member,
                Err(io::Error::other("a zip file cannot hold a pipe or a device")),
            );
        }
    }
    archive.finish()?.flush()
}

fn zip_time(seconds: i64) -> Option<DateTime> {
    let time = TimeZone::UTC.to_datetime(Timestamp::from_second(seconds).ok()?);
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i8::unsigned_abs);
    DateTime::from_date_and_time(time.year().try_into().ok()?, month, day, hour, minute, second)
        .ok()
}

pub fn contents(format: Format, path: &Path) -> io::Result<Contents> {
    let file = BufReader::new(File::open(path)?);
    match format {
        Format::Zip => {
            let mut archive = ZipArchive::new(file)?;
            let count = archive.len();
            let entry = |index| -> io::Result<_> {
                let entry = archive.by_index(index)?;
                let (name, mode) = (entry.name_raw().escape_ascii().to_string(), entry.unix_mode());
                Ok((name, (mode.unwrap_or_default() & 0o777, digest(entry)?)))
            };
            (0..count).map(entry).collect()
        }
        Format::Tar => tar_contents(file),
        Format::CompressedTar => tar_contents(GzDecoder::new(file)),
        Format::Compressed => Ok([(String::new(), (0, digest(GzDecoder::new(file))?))].into()),
    }
}

fn tar_contents(input: impl Read) -> io::Result<Contents> {
    let mut contents = Contents::new();
    for entry in tar::Archive::new(input).entries()? {
        let entry = entry?;
        let name = entry.path_bytes().escape_ascii().to_string();
        let mode = entry.header().mode()? & 0o7777;
        let target = entry.link_name_bytes().map(|target| target.into_owned());
        let content = target.map_or_else(|| digest(entry), Ok)?;
        contents.insert(name.trim_end_matches('/').to_owned(), (mode, content));
    }
    Ok(contents)
}

fn digest(mut input: impl Read) -> io::Result<Vec<u8>> {
    let (mut digest, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    loop {
        match input.read(&mut buffer)? {
            0 => return Ok(digest.finalize().to_vec()),
            count => digest.update(&buffer[..count]),
        }
    }
}
