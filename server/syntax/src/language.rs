//! The languages with a grammar. To add one, add a row, and a sample to the test that walks them.

use tree_sitter_language::LanguageFn;

pub struct Language {
    /// As a code fence names it.
    pub name: &'static str,
    extensions: &'static [&'static str],
    pub(crate) grammar: LanguageFn,
    /// Kinds of node that an outline shows.
    pub(crate) items: &'static [&'static str],
    /// Kinds that it shows only outside every other item, such as variables.
    pub(crate) globals: &'static [&'static str],
    /// Kinds that are identifiers, though their name does not end in `identifier`.
    pub(crate) names: &'static [&'static str],
}

const SCRIPT_ITEMS: &[&str] = &[
    "function_declaration",
    "generator_function_declaration",
    "class_declaration",
    "abstract_class_declaration",
    "method_definition",
    "interface_declaration",
    "type_alias_declaration",
    "enum_declaration",
    "internal_module",
];

const JAVASCRIPT: Language = Language {
    name: "javascript",
    extensions: &["js", "mjs", "cjs", "jsx"],
    grammar: tree_sitter_javascript::LANGUAGE,
    items: SCRIPT_ITEMS,
    globals: &["variable_declarator"],
    names: &["shorthand_property_identifier_pattern"],
};

const C: Language = Language {
    name: "c",
    extensions: &["c"],
    grammar: tree_sitter_c::LANGUAGE,
    items: &[
        "function_definition",
        "struct_specifier",
        "union_specifier",
        "enum_specifier",
        "class_specifier",
        "namespace_definition",
        "type_definition",
        "alias_declaration",
    ],
    globals: &["declaration", "preproc_def", "preproc_function_def"],
    names: &[],
};

pub(crate) const LANGUAGES: &[Language] = &[
    Language {
        name: "rust",
        extensions: &["rs"],
        grammar: tree_sitter_rust::LANGUAGE,
        items: &[
            "function_item",
            "function_signature_item",
            "struct_item",
            "enum_item",
            "union_item",
            "trait_item",
            "impl_item",
            "mod_item",
            "type_item",
            "const_item",
            "static_item",
            "macro_definition",
        ],
        globals: &[],
        names: &[],
    },
    Language {
        name: "python",
        extensions: &["py", "pyi"],
        grammar: tree_sitter_python::LANGUAGE,
        items: &["function_definition", "class_definition"],
        globals: &["assignment"],
        names: &[],
    },
    JAVASCRIPT,
    Language {
        name: "typescript",
        extensions: &["ts", "mts", "cts"],
        grammar: tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        ..JAVASCRIPT
    },
    Language {
        name: "tsx",
        extensions: &["tsx"],
        grammar: tree_sitter_typescript::LANGUAGE_TSX,
        ..JAVASCRIPT
    },
    Language {
        name: "go",
        extensions: &["go"],
        grammar: tree_sitter_go::LANGUAGE,
        items: &["function_declaration", "method_declaration", "type_spec"],
        globals: &["const_spec", "var_spec"],
        names: &[],
    },
    Language {
        name: "java",
        extensions: &["java"],
        grammar: tree_sitter_java::LANGUAGE,
        items: &[
            "class_declaration",
            "interface_declaration",
            "enum_declaration",
            "record_declaration",
            "method_declaration",
            "constructor_declaration",
        ],
        globals: &[],
        names: &[],
    },
    C,
    // A `.h` may be either language, and this grammar reads most C.
    Language {
        name: "cpp",
        extensions: &["cpp", "cc", "cxx", "h", "hpp", "hh", "hxx"],
        grammar: tree_sitter_cpp::LANGUAGE,
        ..C
    },
    Language {
        name: "bash",
        extensions: &["sh", "bash"],
        grammar: tree_sitter_bash::LANGUAGE,
        items: &["function_definition"],
        globals: &["variable_assignment"],
        names: &["variable_name", "word"],
    },
    Language {
        name: "json",
        extensions: &["json"],
        grammar: tree_sitter_json::LANGUAGE,
        items: &[],
        globals: &["pair"],
        names: &[],
    },
    Language {
        name: "lua",
        extensions: &["lua"],
        grammar: tree_sitter_lua::LANGUAGE,
        items: &["function_declaration"],
        globals: &[],
        names: &[],
    },
];

impl Language {
    pub fn of(file_name: &str) -> Option<&'static Self> {
        let (_, extension) = file_name.rsplit_once('.')?;
        LANGUAGES.iter().find(|language| {
            language.extensions.iter().any(|known| known.eq_ignore_ascii_case(extension))
        })
    }
}
