//! The slash commands. Each is written once, here, and every client builds its menu from this list.

mod config;
mod cost;
mod models;
mod organisation;
mod sessions;
mod status;

use std::path::PathBuf;
use std::sync::Arc;

use cascade_models::{Needs, Roster};
use cascade_protocol::{
    CommandInfo, CommandList, CommandParams, CommandResult, ListCommandsParams, SessionId,
};
use cascade_store::Session;
use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::config::Loaded;
use crate::config::schema::nearest;
use crate::markdown::{code, table};
use crate::{Engine, Error, Result};

struct Command {
    name: &'static str,
    arguments: &'static str,
    help: &'static str,
    run: for<'a> fn(&'a mut Call) -> BoxFuture<'a, Result<CommandResult>>,
    complete: for<'a> fn(&'a Call) -> BoxFuture<'a, Vec<String>>,
}

/// A row is the name, its arguments, its help, its function, and fixed completions or their function.
macro_rules! commands {
    ($($name:literal $arguments:literal $help:literal $run:path, $complete:tt;)*) => {
        &[$(Command {
            name: $name,
            arguments: $arguments,
            help: $help,
            run: |call| Box::pin($run(call)),
            complete: commands!(@complete $complete),
        }),*]
    };
    (@complete [$($word:literal),*]) => { |_| Box::pin(async { vec![$($word.to_owned()),*] }) };
    (@complete ($function:path)) => { |call| Box::pin(async { $function(call).await.unwrap_or_default() }) };
}

static COMMANDS: &[Command] = commands! {
    "/help" "" "List the commands" help, [];
    "/continue" "[raise]" "Go on with a run that was capped, cancelled, failed or killed" sessions::resume, ["raise"];
    "/stronger" "" "Do the last prompt again, a tier up" organisation::stronger, [];
    "/plan" "PROMPT" "Show how a prompt would be carried out, and change nothing" organisation::plan, [];
    "/replan" "[GUIDANCE]" "Plan the last prompt again" organisation::replan, [];
    "/why" "" "Explain the last run's route, models, checks and escalations" organisation::why, [];
    "/comms" "" "Show what the last run's workers said to each other" organisation::comms, [];
    "/status" "" "Show the session, its last run and its proposal" status::status, [];
    "/tree" "" "Show the agents of the last run" status::tree, [];
    "/cost" "" "Show what the session and the day have cost" cost::cost, [];
    "/auto" "[on|off]" "Run confined commands unasked, and apply what passes its checks" config::autonomy, ["on", "off"];
    "/model" "[t1|t2|t3] [MODEL|auto|default]" "Choose this session's models" models::choose, (models::choices);
    "/model-info" "" "Show each tier's model, and why it was chosen" models::info, [];
    "/models" "[refresh]" "List the models of each provider" models::list, ["refresh"];
    "/identity" "[NAME|none]" "List the identities, or take one on" config::identity, (config::identities);
    "/config" "[KEY [VALUE] | unset KEY]" "Show settings and where they come from, or change one" config::config, (config::keys);
    "/sessions" "[WORDS | resume ID | rename TITLE | delete ID]" "List, search, resume, rename or delete sessions" sessions::sessions, (sessions::actions);
    "/branch" "[TURN]" "Fork the session, with its draft" sessions::branch, (sessions::turns);
    "/rewind" "[TURN]" "Go back to the end of a turn, and offer to undo what came after" sessions::rewind, (sessions::turns);
    "/rollback" "" "Take back every hunk that this session applied" sessions::rollback, [];
    "/compact" "[NOTE]" "Condense the conversation" sessions::compact, [];
    "/clear" "" "Forget the conversation, and count the costs shown from zero" sessions::clear, [];
    "/copy" "[N]" "Copy the last answer, or the Nth from the end" sessions::copy, [];
    "/export" "[markdown|json]" "Export the session" sessions::export, ["markdown", "json"];
};

/// One use of a command.
struct Call {
    engine: Arc<Engine>,
    session: Option<Session>,
    /// Its name and its arguments, as the list has them.
    usage: String,
    arguments: String,
}

impl Call {
    async fn new(engine: &Arc<Engine>, session: Option<&SessionId>) -> Result<Self> {
        let session = match session {
            Some(id) => Some(engine.session(id).await?),
            None => None,
        };
        Ok(Self { engine: engine.clone(), session, usage: String::new(), arguments: String::new() })
    }

    fn words(&self) -> Vec<&str> {
        self.arguments.split_whitespace().collect()
    }

    fn misused(&self) -> Error {
        Error::Usage(format!(
            "that is not how the command is used. Write: {}",
            self.usage.trim_end()
        ))
    }

    fn session_id(&self) -> Result<&SessionId> {
        self.session.as_ref().map(|session| &session.id).ok_or(Error::NoSession)
    }

    fn folder(&self) -> Result<PathBuf> {
        match &self.session {
            Some(session) => self.engine.folder_of(session),
            None => Ok(self
                .engine
                .folders
                .lock()
                .first()
                .cloned()
                .unwrap_or_else(|| self.engine.home.no_folder())),
        }
    }

    async fn config(&self) -> Result<Loaded> {
        self.engine.load_config(&self.folder()?, self.session.as_ref(), None).await
    }

    async fn roster(&self) -> Result<Arc<Roster>> {
        self.engine
            .roster(self.config().await?.config, &self.folder()?, None, Needs::default())
            .await
    }
}

fn reply(markdown: impl Into<String>, data: Value) -> Result<CommandResult> {
    Ok(CommandResult { markdown: markdown.into(), data: Some(data).filter(|data| !data.is_null()) })
}

fn find(line: &str) -> Option<(&'static Command, &str)> {
    let (name, arguments) =
        line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
    Some((
        COMMANDS.iter().find(|command| command.name.eq_ignore_ascii_case(name))?,
        arguments.trim(),
    ))
}

/// A prompt may start with a path, so only a known name counts.
pub fn is_command(line: &str) -> bool {
    find(line).is_some()
}

impl Engine {
    pub async fn command(
        self: &Arc<Self>,
        CommandParams { line, session_id }: CommandParams,
    ) -> Result<CommandResult> {
        let Some((command, arguments)) = find(&line) else {
            let name =
                cascade_text::lines::clip(line.split_whitespace().next().unwrap_or_default(), 80);
            let hint = nearest(
                name,
                COMMANDS
                    .iter()
                    .map(|command| (command.name, format!("Did you mean {}? ", command.name))),
            );
            return Err(Error::Usage(format!(
                "there is no command `{name}`. {}/help lists them.",
                hint.unwrap_or_default()
            )));
        };
        let (usage, arguments) =
            (format!("{} {}", command.name, command.arguments), arguments.to_owned());
        let mut call = Call { usage, arguments, ..Call::new(self, session_id.as_ref()).await? };
        if command.arguments.is_empty() && !call.arguments.is_empty() {
            return Err(call.misused());
        }
        (command.run)(&mut call).await
    }

    pub async fn list_commands(
        self: &Arc<Self>,
        ListCommandsParams { session_id }: ListCommandsParams,
    ) -> Result<CommandList> {
        let (call, mut commands) = (Call::new(self, session_id.as_ref()).await?, Vec::new());
        for Command { name, arguments, help, complete, .. } in COMMANDS {
            let [name, arguments, help] = [name, arguments, help].map(ToString::to_string);
            commands.push(CommandInfo {
                name,
                arguments,
                help,
                completions: complete(&call).await,
            });
        }
        Ok(CommandList { commands })
    }
}

/// Boxed by hand, since it is part of the list that it reads.
fn help(call: &mut Call) -> BoxFuture<'_, Result<CommandResult>> {
    let row = |command: &Command| {
        format!(
            "- {}: {}",
            code(format!("{} {}", command.name, command.arguments).trim_end()),
            command.help
        )
    };
    let markdown = Vec::from_iter(COMMANDS.iter().map(row)).join("\n");
    let list = call
        .engine
        .list_commands(ListCommandsParams { session_id: call.session_id().ok().cloned() });
    Box::pin(async { reply(markdown, serde_json::json!(list.await?)) })
}

/// A table, or `otherwise` if it has no rows.
fn table_or<const N: usize>(otherwise: &str, head: [&str; N], rows: Vec<[String; N]>) -> String {
    if rows.is_empty() { otherwise.to_owned() } else { table(head, rows) }
}
