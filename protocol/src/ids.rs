//! One type per kind of id, so that swapped ids do not compile.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($name:ident $prefix:literal),* $(,)?) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub String);

        impl $name {
            /// Short enough to type, and unique across the processes that share a store.
            pub fn random() -> Self {
                let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
                Self(format!("{}-{:014x}", $prefix, (high ^ low) >> 8))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

ids!(SessionId "s", RunId "r", AgentId "a", ProposalId "p", HunkId "h");
