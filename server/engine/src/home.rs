//! Where Cascade keeps the user's config and its own state. None of it is in a workspace.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Home {
    config: PathBuf,
    state: PathBuf,
}

impl Home {
    pub fn find() -> Result<Self> {
        if let Some(folder) =
            std::env::var_os("CASCADE_HOME").and_then(|folder| std::path::absolute(folder).ok())
        {
            return Ok(Self { config: folder.clone(), state: folder });
        }
        let platform = etcetera::choose_base_strategy().map_err(|_| Error::NoHome)?;
        Ok(Self {
            config: platform.config_dir().join("cascade"),
            state: platform.data_dir().join("cascade"),
        })
    }

    pub(crate) fn folders(&self) -> Vec<PathBuf> {
        vec![
            self.config.clone(),
            self.state.clone(),
            self.config_file(),
            self.answers_file(),
            self.keys_file(),
        ]
    }

    pub(crate) fn config_file(&self) -> PathBuf {
        self.config.join("config.json")
    }

    pub(crate) fn answers_file(&self) -> PathBuf {
        self.config.join("workspaces.json")
    }

    pub(crate) fn shadows(&self) -> PathBuf {
        self.state.join("shadows")
    }

    pub(crate) fn store(&self) -> PathBuf {
        self.state.join("store")
    }

    pub(crate) fn keys_file(&self) -> PathBuf {
        self.config.join("keys.json")
    }

    pub(crate) fn identities(&self) -> PathBuf {
        self.config.join("identities")
    }

    pub(crate) fn catalogue(&self) -> PathBuf {
        self.state.join("catalogue")
    }

    /// Stands in for a workspace where none is open. It has no config and no `.env`.
    pub(crate) fn no_folder(&self) -> PathBuf {
        self.store()
    }

    pub(crate) fn journal(&self) -> PathBuf {
        self.state.join("journal")
    }

    pub(crate) fn workspace_config_file(folder: &Path) -> PathBuf {
        folder.join(".cascade").join("config.json")
    }
}
