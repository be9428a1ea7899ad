//! Calls that start while their reply is still streaming. Such a call works on a fork, and may hand
//! its work over only once the whole reply has come and has the call in it.

use std::collections::HashMap;

use cascade_models::ToolCall;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::ToolOutput;

#[derive(Default)]
pub(crate) struct Early {
    started: Mutex<Vec<Started>>,
    verdicts: Mutex<HashMap<String, watch::Receiver<Option<bool>>>>,
}

struct Started {
    call: ToolCall,
    arguments: Option<Value>,
    verdict: watch::Sender<Option<bool>>,
    work: JoinHandle<ToolOutput>,
}

fn arguments_of(call: &ToolCall) -> Option<Value> {
    serde_json::from_str(&call.arguments).ok().filter(|_| call.fault.is_none())
}

impl Early {
    /// A reply that is asked for again may bring the same call, which is then not started twice.
    pub(crate) fn start(
        &self,
        call: ToolCall,
        begin: impl FnOnce(ToolCall) -> JoinHandle<ToolOutput>,
    ) {
        let arguments = arguments_of(&call);
        if arguments.is_some()
            && self.started.lock().iter().all(|started| started.arguments != arguments)
        {
            let (verdict, heard) = watch::channel(None);
            self.verdicts.lock().insert(call.uid.clone(), heard);
            let work = begin(call.clone());
            self.started.lock().push(Started { call, arguments, verdict, work });
        }
    }

    /// Gives each call of the whole reply the identity of its early twin.
    pub(crate) fn recognise(&self, calls: &mut [ToolCall]) {
        for started in self.started.lock().iter() {
            let twin = calls.iter_mut().find(|call| {
                call.name == started.call.name && arguments_of(call) == started.arguments
            });
            twin.into_iter().for_each(|twin| twin.uid.clone_from(&started.call.uid));
        }
    }

    /// Tells each started call whether it is among `calls`. Returns them all, with that verdict.
    pub(crate) fn settle(
        &self,
        calls: &[ToolCall],
    ) -> Vec<(ToolCall, JoinHandle<ToolOutput>, bool)> {
        let settle = |Started { call, verdict, work, .. }| {
            let stands = calls.iter().any(|whole| whole.uid == call.uid);
            verdict.send_replace(Some(stands));
            (call, work, stands)
        };
        std::mem::take(&mut *self.started.lock()).into_iter().map(settle).collect()
    }

    pub(crate) async fn stands(&self, call_uid: &str) -> bool {
        let Some(mut verdict) = self.verdicts.lock().get(call_uid).cloned() else { return true };
        verdict.wait_for(Option::is_some).await.is_ok_and(|stands| *stands == Some(true))
    }
}
