//! The images that all three protocols can carry.

use base64::Engine;

/// In base64, an image of this size stays within 5 MB, the lowest of the providers' limits.
pub const MAX_BYTES: u64 = 3_750_000;
/// Anthropic refuses an image with a longer side, and with it every later request of the conversation.
const MAX_SIDE_PIXELS: usize = 8000;

#[derive(Clone)]
pub struct Image {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

impl Image {
    pub fn base64(&self) -> String {
        base64::engine::general_purpose::STANDARD.encode(&self.bytes)
    }

    pub fn extension(&self) -> &str {
        self.media_type.trim_start_matches("image/")
    }

    pub fn url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64())
    }
}

/// The error tells the model why the image cannot be shown.
pub fn check_dimensions(bytes: &[u8]) -> Result<(), String> {
    // Where the header gives none, it is for the server to say whether it can read the image.
    let Ok(imagesize::ImageSize { width, height }) = imagesize::blob_size(bytes) else { return Ok(()) };
    if width.max(height) > MAX_SIDE_PIXELS {
        return Err(format!(
            "the image is {width} by {height} pixels, and a side may have at most {MAX_SIDE_PIXELS}; \
             scale it down or cut it up first"
        ));
    }
    Ok(())
}

/// The type is told from the file's first bytes, since a server refuses an image whose stated type is wrong.
pub fn media_type(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1A, b'\n', ..] => Some("image/png"),
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] if start.contains(&0) => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
