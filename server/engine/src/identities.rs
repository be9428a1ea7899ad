//! Identities: each a prompt with default models, in a Markdown file with front matter.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cascade_agent::blocking;
use cascade_workspace::disk;
use serde::{Deserialize, Serialize};

use crate::config::schema::nearest;
use crate::{Engine, Error, Result};

/// It goes into every request.
const MAX_PROMPT_BYTES: usize = 32 * 1024;
const MAX_NAME_CHARS: usize = 64;

/// What `/identity` takes to mean no identity.
pub(crate) const NO_IDENTITY: &str = "none";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// By tier.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub models: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub prompt: String,
}

/// Names that differ only in case or punctuation are one name.
fn slug(name: &str) -> String {
    let name = name.to_lowercase();
    Vec::from_iter(
        name.split(|c: char| !c.is_alphanumeric() && !matches!(c, '+' | '#'))
            .filter(|word| !word.is_empty()),
    )
    .join("-")
}

impl Identity {
    fn read(file: &Path) -> Result<Self> {
        let faulty = |why: String| Error::Config(format!("{}: {why}", file.display()));
        let text = disk::read_text(file)?.unwrap_or_default();
        let text = cascade_text::lines::to_lf(&text) + "\n";
        let mut lines = text.split_inclusive('\n').peekable();
        let is_rule = |line: &&str| line.trim_end() == "---";
        let has_head = lines.next_if(is_rule).is_some();
        let head: String =
            std::iter::from_fn(|| lines.next_if(|line| has_head && !is_rule(line))).collect();
        if has_head && lines.next().is_none() {
            return Err(faulty(
                "its front matter has no end. Close it with a line of three dashes.".to_owned(),
            ));
        }
        let (head, prompt) = (&head, lines.collect::<String>());
        let head: Option<Self> = serde_saphyr::from_str(head)
            .map_err(|error| faulty(format!("its front matter is not valid: {error}")))?;
        let head = head.unwrap_or_default();
        let name = Some(head.name).filter(|name| !name.is_empty());
        let name = name
            .unwrap_or_else(|| file.file_stem().unwrap_or_default().to_string_lossy().into_owned());
        Self { name, prompt: prompt.trim().to_owned(), ..head }.checked().map_err(faulty)
    }

    fn checked(self) -> std::result::Result<Self, String> {
        if matches!(slug(&self.name).as_str(), "" | NO_IDENTITY)
            || self.name.chars().count() > MAX_NAME_CHARS
        {
            return Err(format!(
                "an identity's name needs a letter or a digit, has at most {MAX_NAME_CHARS} characters, and is not \"{NO_IDENTITY}\"."
            ));
        }
        if self.prompt.trim().is_empty() || self.prompt.len() > MAX_PROMPT_BYTES {
            return Err("an identity needs a prompt of at most 32 KiB.".to_owned());
        }
        Ok(self)
    }
}

/// A file that cannot be read goes by its own name, so that its fault shows when it is asked for.
fn all(folder: &Path) -> Vec<(String, PathBuf, Result<Identity>)> {
    let files = disk::files_in(folder)
        .into_iter()
        .filter(|file| file.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("md")));
    let entry = |file: PathBuf| {
        let identity = Identity::read(&file);
        let name = identity.as_ref().map_or_else(
            |_| file.file_stem().unwrap_or_default().to_string_lossy(),
            |identity| identity.name.as_str().into(),
        );
        (slug(&name), file.clone(), identity)
    };
    files.map(entry).collect()
}

impl Engine {
    pub async fn identities(&self) -> Vec<Result<Identity>> {
        let folder = self.home.identities();
        blocking(move || all(&folder)).await.into_iter().map(|(_, _, identity)| identity).collect()
    }

    pub(crate) async fn identity(&self, name: &str) -> Result<Identity> {
        self.find_identity(name).await?.1
    }

    async fn find_identity(&self, name: &str) -> Result<(PathBuf, Result<Identity>)> {
        let folder = self.home.identities();
        let (mut all, wanted) = (blocking(move || all(&folder)).await, slug(name));
        let Some(index) = all.iter().position(|(slug, ..)| *slug == wanted) else {
            let hint = nearest(
                &wanted,
                all.iter().map(|(slug, ..)| (slug.as_str(), format!(" Did you mean {slug}?"))),
            );
            return Err(Error::UnknownIdentity {
                name: name.to_owned(),
                hint: hint.unwrap_or_default(),
            });
        };
        let (_, file, identity) = all.swap_remove(index);
        Ok((file, identity))
    }

    /// Returns its file.
    pub async fn create_identity(&self, identity: Identity) -> Result<PathBuf> {
        let Identity { prompt, .. } = identity.clone().checked().map_err(Error::Usage)?;
        let file = self.home.identities().join(format!("{}.md", slug(&identity.name)));
        let taken = self.find_identity(&identity.name).await.ok().map(|(file, _)| file);
        if let Some(file) = taken.or(file.exists().then(|| file.clone())) {
            return Err(Error::Usage(format!(
                "that identity is in {}. Edit it there, or remove it first.",
                file.display()
            )));
        }
        let head = serde_saphyr::to_string(&Identity { prompt: String::new(), ..identity });
        let text = format!(
            "---\n{}---\n{}\n",
            head.map_err(|error| Error::Usage(error.to_string()))?,
            prompt.trim()
        );
        blocking(move || disk::update_text(&file, |_| Ok(text)).map(|()| file))
            .await
            .map_err(Error::Write)
    }

    pub async fn remove_identity(&self, name: &str) -> Result<()> {
        let (file, _) = self.find_identity(name).await?;
        blocking(move || disk::remove_own(&file)).await.map_err(Error::Write)
    }
}
