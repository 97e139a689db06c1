//! Lays out Rust source: it indents blocks, and breaks long lines where `rustfmt` would.
//!
//! A formatter from a library would drop the comments, and cost every user a build of `syn`.

const WIDTH: usize = 100;
/// The columns that a line may use however deep it is indented.
const LEAST_ROOM: usize = 60;
/// The longest item of a list that shares its line with other items.
const SHORT_ITEM: usize = 24;

/// Source that is written line by line. A line that ends with `{` opens a block.
#[derive(Debug, Default)]
pub struct Source {
    text: String,
    depth: usize,
}

impl Source {
    /// Adds a line of code. A bracket in one of its strings must have its partner there too.
    pub fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        if line.starts_with('}') {
            self.depth -= 1;
        }
        self.wrap(line, self.depth);
        if line.ends_with('{') {
            self.depth += 1;
        }
    }

    pub fn lines(&mut self, lines: impl IntoIterator<Item = impl AsRef<str>>) {
        for line in lines {
            self.line(line);
        }
    }

    pub fn blank(&mut self) {
        self.text.push('\n');
    }

    /// Adds whole lines as they are.
    pub fn verbatim(&mut self, text: &str) {
        self.text += text;
    }

    pub fn finish(self) -> String {
        self.text
    }

    fn put(&mut self, line: &str, depth: usize) {
        self.text += &"    ".repeat(depth);
        self.text += line;
        self.text.push('\n');
    }

    fn wrap(&mut self, line: &str, depth: usize) {
        if line.len() <= room(depth) || line.starts_with("//") {
            return self.put(line, depth);
        }
        let groups = groups(line);
        let calls: Vec<_> = groups.iter().map(|group| group.end + 1).collect();
        let links: Vec<_> = calls.into_iter().filter(|&at| line[at..].starts_with('.')).collect();
        if let Some(&first) = links.first() {
            self.wrap(&line[..first], depth);
            for (index, &start) in links.iter().enumerate() {
                let end = links.get(index + 1).copied().unwrap_or(line.len());
                self.wrap(&line[start..end], depth + 1);
            }
        } else if let Some(group) = groups.into_iter().max_by_key(|group| group.len()) {
            self.open_group(line, group, depth);
        } else {
            self.put(line, depth);
        }
    }

    /// Puts the items between a pair of brackets on lines of their own.
    fn open_group(&mut self, line: &str, mut inside: std::ops::Range<usize>, depth: usize) {
        // A slice that is the only argument keeps its brackets beside the call's.
        if let [only] = items(&line[inside.clone()])[..]
            && only.starts_with("&[")
            && only.ends_with(']')
        {
            inside = inside.start + 2..inside.end - 1;
        }
        let items = items(&line[inside.clone()]);
        let is_list = line[..inside.start].ends_with('[');
        let is_macro = line[..inside.start].ends_with("!(");
        self.put(&line[..inside.start], depth);
        if is_list && items.iter().all(|item| item.len() <= SHORT_ITEM) {
            self.fill(&items, depth + 1);
        } else {
            let comma = if is_macro && items.len() == 1 { "" } else { "," };
            for item in items {
                self.wrap(&format!("{item}{comma}"), depth + 1);
            }
        }
        self.put(&line[inside.end..], depth);
    }

    /// Puts as many items on each line as fit.
    fn fill(&mut self, items: &[&str], depth: usize) {
        let mut line = String::new();
        for item in items {
            if line.len() + item.len() + 1 > room(depth) {
                self.put(line.trim_end(), depth);
                line.clear();
            }
            line += item;
            line += ", ";
        }
        self.put(line.trim_end(), depth);
    }
}

fn room(depth: usize) -> usize {
    WIDTH.saturating_sub(4 * depth).max(LEAST_ROOM)
}

/// The bytes between each outermost pair of brackets.
fn groups(line: &str) -> Vec<std::ops::Range<usize>> {
    let mut opened = Vec::new();
    let mut groups = Vec::new();
    for (at, byte) in line.bytes().enumerate() {
        if b"([{".contains(&byte) {
            opened.push(at + 1);
        } else if b")]}".contains(&byte)
            && let Some(start) = opened.pop()
            && opened.is_empty()
        {
            groups.push(start..at);
        }
    }
    groups
}

/// The parts of a list between its outermost commas.
fn items(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let ends_an_item = |c: char| {
        depth += i32::from("([{<".contains(c)) - i32::from(")]}>".contains(c));
        c == ',' && depth == 0
    };
    list.split(ends_an_item).map(str::trim).filter(|item| !item.is_empty()).collect()
}
