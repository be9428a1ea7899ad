//! An image in a prompt.

use base64::prelude::*;
use imagesize::ImageType;
use serde::{Deserialize, Serialize};

/// The strictest limits among the providers.
const MAX_BYTES: usize = 5 * 1024 * 1024;
const MAX_SIDE: usize = 8000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    pub(crate) media_type: String,
    /// Base64.
    pub(crate) data: String,
}

impl Image {
    /// Checked here, since a provider would refuse every later request of the session as well.
    pub fn from_base64(data: &str) -> Result<Self, String> {
        if data.len() > MAX_BYTES.div_ceil(3) * 4 {
            return Err("it is larger than 5 MiB. Scale it down.".to_owned());
        }
        let bytes = BASE64_STANDARD.decode(data).map_err(|_| "it is not base64.")?;
        let format = match imagesize::image_type(&bytes) {
            Ok(ImageType::Png) => "png",
            Ok(ImageType::Jpeg) => "jpeg",
            Ok(ImageType::Gif) => "gif",
            Ok(ImageType::Webp) => "webp",
            _ => return Err("it is not a PNG, JPEG, GIF or WebP file. Convert it.".to_owned()),
        };
        let size = imagesize::blob_size(&bytes).map_err(|_| "it is damaged.")?;
        if size.width.max(size.height) > MAX_SIDE {
            return Err(format!("a side is longer than {MAX_SIDE} pixels. Scale it down."));
        }
        Ok(Self { media_type: format!("image/{format}"), data: data.to_owned() })
    }

    pub(crate) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.data)
    }
}
