//! A delivery as a unified diff, in the form that `git apply` reads.

use cascade_text::{Rope, diff};

use super::{ContentStep, Delivery, FileDelivery};

impl Delivery {
    pub fn unified_diff(&self) -> String {
        self.files.iter().map(FileDelivery::unified_diff).collect()
    }
}

impl FileDelivery {
    fn unified_diff(&self) -> String {
        let (from, to) = (&self.path, self.destination());
        let (mut old_name, mut new_name) = (format!("a/{from}"), format!("b/{to}"));
        let mode = |executable: bool| if executable { "100755" } else { "100644" };
        let mut header = format!("diff --git {old_name} {new_name}\n");
        match (&self.content, self.executable) {
            (ContentStep::Create(_), executable) => {
                header += &format!("new file mode {}\n", mode(executable == Some(true)));
                old_name = "/dev/null".into();
            }
            (ContentStep::Delete, _) => {
                header += &format!("deleted file mode {}\n", mode(self.sight.is_executable));
                new_name = "/dev/null".into();
            }
            (ContentStep::Edit(_), Some(executable)) => {
                header +=
                    &format!("old mode {}\nnew mode {}\n", mode(!executable), mode(executable))
            }
            (ContentStep::Edit(_), None) => {}
        }
        if from != to {
            header += &format!("rename from {from}\nrename to {to}\n");
        }
        let text = |text: Option<&Rope>| {
            text.map(|text| format!("{}{text}", if self.sight.has_bom { "\u{feff}" } else { "" }))
                .unwrap_or_default()
        };
        match diff::unified(&text(self.sight.text.as_ref()), &text(self.result())) {
            hunks if hunks.is_empty() => header,
            hunks => format!("{header}--- {old_name}\n+++ {new_name}\n{hunks}"),
        }
    }
}
