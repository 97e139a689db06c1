//! Each mistake in the new keys is named, and pointed at.

use tilecheck_interp::CaseFile;
use tilecheck_interp::text::npy;

#[test]
fn a_mistake_is_named_and_pointed_at() {
    let pool = "shape = [2, 4]\nindex = { paged = 'm, k', entries";
    let ragged_rows = format!("{pool} = [[0, 1], [1]] }}");
    let no_pages = format!("{pool} = [] }}");
    // The keys of the lhs, the start of the text that is marked, and a part of the message.
    let mistakes = [
        ("packed = 'i5'", "'i5'", "did you mean"),
        ("packed = 'i4'\ntype = 'f16'", "'f16'", "decoded to f32"),
        ("packed = 'i4'\nwidth = 4", "4", "`width` is not a whole number of words"),
        ("packed = 'i4'\nshape = [1, 4]", "[1, 4]", "the last extent is not"),
        ("packed = 'i8'\nstrides = [1, 2]", "[1, 2]", "its stride is 1"),
        ("packed = 'i8'\nvalues = [1, 2, 128, 4]", "[1, 2", "128.0, at place 2 of the data"),
        ("codebook = [1, 2]", "[1, 2]", "`packed` must be"),
        ("packed = 'u2'\ncodebook = [1, 2]", "[1, 2]", "has 2 entries, and `u2` needs 4"),
        ("scales = [{ dims = ['n'] }]", "['n']", "do not span axis `n`"),
        ("scales = [{ dims = ['m'], values = [1, 2], shape = [3] }]", "[1, 2]", "has shape [2]"),
        ("scales = [{ dims = ['m'], scales = [] }]", "scales", "unknown key"),
        ("scale = 2", "2", "only the output"),
        ("stage_type = 'f16'", "'f16'", "`stage_type` is for"),
        ("delivery = 'tma'", "'tma'", "`stage` is 0"),
        ("stage = 1\nstage_block = 'k=2'", "'k=2'", "needs a `stage_layout`"),
        ("stage = 1\nstage_at = [1, 1]", "[1, 1]", "further in"),
        ("index = { paged = 'm, k', entries = [[0]] }", "{ paged", "needs `shape`"),
        ("index = { paged = 'm', entries = [[0]] }", "'m'", "two axes"),
        (&ragged_rows, "[1]", "as long as the first"),
        (&no_pages, "{ paged", "at least one"),
        ("within = { axis = 'k', from = [0, 1], until = 2 }", "{ axis", "`from` has 2 entries"),
        ("within = { axis = 'k', keys = 'n', until = 2 }", "{ axis", "its keys need 2"),
        ("[kernel]\ncopy = 'units'", "'units'", "`op` is `sum-prod`"),
        ("[kernel]\ndrain = 'copy'", "'copy'", "is not drained"),
        ("[kernel]\ncombine = 'shared-slots'", "'shared-slots'", "needs a level of planes"),
    ];
    for (keys, marked, message) in mistakes {
        let text = format!(
            "format = 1\nop = 'sum-prod'\nspace = 'm=1, n=2, k=4'\nrhs = {{ dims = ['k', 'n'] }}\n\
             out = {{ dims = ['m', 'n'] }}\n[lhs]\ndims = ['m', 'k']\n{keys}"
        );
        let error = CaseFile::parse(&text, None).and_then(|file| file.plan()).unwrap_err();
        assert!(error.to_string().contains(message), "{keys}: {error}");
        assert!(text[error.span.unwrap()].starts_with(marked), "{keys}");
    }
}

#[test]
fn an_array_in_the_native_order_of_bytes_is_read() {
    let header = "{'descr': '=f4', 'fortran_order': False, 'shape': (1,), }\n";
    let length = (header.len() as u16).to_le_bytes();
    let file =
        [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), &2.5f32.to_ne_bytes()].concat();
    assert_eq!(npy::from_reader(&file[..]).unwrap().words()[0].f32(), 2.5);
}
