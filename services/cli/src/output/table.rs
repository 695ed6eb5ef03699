use std::io;

use unicode_width::UnicodeWidthStr;

use super::{Out, Piece, STRONG, plain, styled};

const GUTTER: usize = 2;

/// Rows of `N` aligned columns. A column that is empty in every row is left out.
pub(crate) struct Table<const N: usize> {
    headings: [Piece; N],
    rows: Vec<[Piece; N]>,
}

impl<const N: usize> Table<N> {
    pub(crate) fn new(headings: [&str; N], rows: impl IntoIterator<Item = [Piece; N]>) -> Self {
        Self { headings: headings.map(|heading| styled(STRONG, heading)), rows: rows.into_iter().collect() }
    }

    pub(crate) fn print(&self, out: &mut Out) -> io::Result<()> {
        self.lines().try_for_each(|line| out.line(line))
    }

    fn lines(&self) -> impl Iterator<Item = Vec<Piece>> {
        let widths: [Option<usize>; N] = std::array::from_fn(|column| {
            let widest = self.rows.iter().map(|row| row[column].text.width()).max().filter(|width| *width > 0)?;
            Some(widest.max(self.headings[column].text.width()))
        });
        std::iter::once(&self.headings).chain(&self.rows).map(move |row| {
            // Padding is held back until text follows it, so that no line ends in spaces.
            let (mut line, mut padding) = (Vec::new(), 0);
            for (cell, width) in row.iter().zip(widths).filter_map(|(cell, width)| Some((cell, width?))) {
                if !cell.text.is_empty() {
                    line.extend([plain(" ".repeat(std::mem::take(&mut padding))), cell.clone()]);
                }
                padding += width - cell.text.width() + GUTTER;
            }
            line
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aligns_wide_letters_and_drops_empty_columns() {
        let rows = [["对账", "", "x"], ["a", "", ""], ["", "", "y"]].map(|row| row.map(plain));
        let table = Table::new(["JOB", "EMPTY", "NOTE"], rows);
        let lines: Vec<String> = table.lines().map(|line| line.into_iter().map(|piece| piece.text).collect()).collect();
        assert_eq!(lines, ["JOB   NOTE", "对账  x", "a", "      y"]);
    }
}
