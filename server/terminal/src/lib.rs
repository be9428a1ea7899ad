//! The terminal front end: one command, and then the process ends.

mod ask;
mod display;
mod eval;
mod keys;
mod manage;
mod run;
mod text;

use std::path::PathBuf;
use std::sync::Arc;

use cascade_engine::{Engine, Home, Result};

use ask::Keyboard;
pub use run::{Prompt, RunOptions};
pub use text::{print_exactly, report_error};

/// Each command returns whether it did all that was asked.
pub struct Terminal {
    engine: Arc<Engine>,
    keyboard: Arc<Keyboard>,
}

impl Terminal {
    /// `folder` must be absolute.
    pub async fn open(home: Home, folder: PathBuf) -> Result<Self> {
        let keyboard = Arc::new(Keyboard::default());
        let engine = Engine::new(home, keyboard.clone(), None);
        engine.change_folders([folder], &[]);
        if engine.recover().await? {
            text::say("An earlier apply was interrupted. Its files are back as they were.");
        }
        Ok(Self { engine, keyboard })
    }

    pub async fn close(self) {
        self.engine.shut_down().await;
    }
}
