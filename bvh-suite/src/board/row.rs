//! Measuring one benchmark and printing its line.

use core::{
    fmt::{self, Write},
    hint::black_box,
};

use bytemuck::NoUninit;

use super::Board;

/// One line of the report, while it is measured.
pub struct Row<'a> {
    board: &'a mut dyn Board,
    /// The counter ticks and stack bytes that an empty measurement takes, which are subtracted from each one.
    overhead: (u32, u32),
    operations: u32,
    total: u64,
    worst: u32,
    stack_bytes: Option<u32>,
    found: u32,
    checksum: u32,
}

impl<'a> Row<'a> {
    /// A row with no operations yet.
    pub fn new(board: &'a mut dyn Board) -> Self {
        let (count, stack_bytes) = measure(board, &mut || black_box(()));
        let overhead = (count, stack_bytes.unwrap_or(0));
        Self { board, overhead, operations: 0, total: 0, worst: 0, stack_bytes: None, found: 0, checksum: 0 }
    }

    /// Measures one operation, and returns its result.
    pub fn time<T>(&mut self, mut operation: impl FnMut() -> T) -> T {
        let mut result = None;
        let (count, stack_bytes) = measure(self.board, &mut || result = Some(operation()));
        let count = count.saturating_sub(self.overhead.0);
        self.operations += 1;
        self.total += u64::from(count);
        self.worst = self.worst.max(count);
        self.stack_bytes =
            self.stack_bytes.max(stack_bytes.map(|bytes| bytes.saturating_sub(self.overhead.1)));
        result.expect("`Board::stack_bytes` calls its argument")
    }

    /// Counts hits or pairs, by which other libraries' answers are compared.
    pub fn found(&mut self, count: u32) {
        self.found += count;
    }

    /// Adds 32-bit numbers to the checksum.
    pub fn answer<T: NoUninit>(&mut self, numbers: &[T]) {
        for &word in bytemuck::must_cast_slice::<T, u32>(numbers) {
            self.checksum = (!self.checksum ^ word).wrapping_mul(0x9e37_79b1).rotate_left(15);
        }
    }

    /// Prints the row. `ram_bytes` is what the structure keeps, and `scratch_bytes` what it borrows for a call.
    pub fn finish(self, benchmark: &str, case: fmt::Arguments<'_>, ram_bytes: usize, scratch_bytes: usize) {
        let Self { board, operations, total, worst, stack_bytes, found, checksum, .. } = self;
        let (unit, mean) = (board.unit(), total / u64::from(operations.max(1)));
        let mut print = |text: fmt::Arguments<'_>| Sink(board).write_fmt(text).unwrap_or(());
        print(format_args!(r#"{{"benchmark":"{benchmark}","case":"{case}","{unit}":{mean},"#));
        print(format_args!(
            r#""worst_{unit}":{worst},"ram_bytes":{ram_bytes},"scratch_bytes":{scratch_bytes},"#
        ));
        if let Some(bytes) = stack_bytes {
            print(format_args!(r#""stack_bytes":{bytes},"#));
        }
        print(format_args!("\"found\":{found},\"checksum\":\"{checksum:08x}\"}}\n"));
    }
}

#[inline(never)]
fn measure(board: &mut dyn Board, work: &mut dyn FnMut()) -> (u32, Option<u32>) {
    let (count, mut elapsed) = (board.counter(), 0);
    let stack_bytes = board.stack_bytes(&mut || {
        let start = count();
        black_box(&mut *work)();
        elapsed = count().wrapping_sub(start);
    });
    (elapsed, stack_bytes)
}

struct Sink<'a>(&'a mut dyn Board);

impl Write for Sink<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.write(text);
        Ok(())
    }
}
