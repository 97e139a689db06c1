//! NumPy's `.npy` files.

use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use ndarray::{ArrayD, ShapeBuilder};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriterBuilder};

use crate::limits::{self, BUFFER_CELLS, RANK, TooLarge};
use crate::model::{Tensor, Type, Word};

/// The longest header that is read. NumPy's own limit is 10,000 bytes.
const HEADER_BYTES: u64 = 10_000;

/// The elements that are read or written at once. `npyz` takes them one by one, which is several
/// times slower than the file system, so it is given only the header.
const BATCH: usize = 1 << 14;

/// Why a `.npy` file cannot be used. Each variant's message describes it.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum NpyError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it is not a whole .npy file: {0}")]
    Malformed(io::Error),
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
    #[error("it holds float64, which no kernel here takes; save it with `.astype(np.float32)`")]
    Float64,
    #[error("it holds {0}; save it as float32, float16 or int32, as with `.astype(np.int32)`")]
    Type(String),
    #[error("it is an .npz archive; save the one array with `np.save`, as a .npy file")]
    Archive,
}

/// Reads a tensor of f32, f16 or i32, in either order of bytes and of dimensions.
pub fn read(path: &Path) -> Result<Tensor, NpyError> {
    from_reader(BufReader::new(std::fs::File::open(path)?))
}

/// As [`read`], from any source of bytes.
pub fn from_reader(mut reader: impl Read) -> Result<Tensor, NpyError> {
    let mut header = header(&mut reader)?;
    name_the_byte_order(&mut header);
    let file = NpyHeader::from_reader(header.as_slice()).map_err(NpyError::Malformed)?;
    limits::within("the number of dimensions", file.shape().len() as u64, RANK as u64)?;
    limits::within(
        "the cells of a buffer",
        limits::product(file.shape().iter().map(|&n| n.max(1))),
        BUFFER_CELLS,
    )?;
    let shape: Vec<_> = file.shape().iter().map(|&extent| extent as usize).collect();
    let fortran = file.order() == Order::Fortran;
    let DType::Plain(element) = file.dtype() else { return Err(NpyError::Type("records".into())) };
    let data = Data {
        reader,
        count: shape.iter().product(),
        is_big_endian: element.endianness() == Endianness::Big,
    };
    let whole = |bytes| Word(u32::from_le_bytes(bytes));
    let half = |bytes| Word::from_f32(half::f16::from_le_bytes(bytes).to_f32());
    let (ty, mut words) = match (element.type_char(), element.size_field()) {
        (TypeChar::Float, 4) => (Type::F32, data.words(whole)?),
        (TypeChar::Float, 2) => (Type::F16, data.words(half)?),
        (TypeChar::Int, 4) => (Type::I32, data.words(whole)?),
        (TypeChar::Float, 8) => return Err(NpyError::Float64),
        _ => return Err(NpyError::Type(format!("elements of type `{element}`"))),
    };
    let misshapen = |error| NpyError::Malformed(io::Error::other(error));
    if fortran {
        let array = ArrayD::from_shape_vec(shape.clone().f(), words).map_err(misshapen)?;
        words = array.iter().copied().collect();
    }
    Tensor::new(ty, &shape, words).map_err(misshapen)
}

/// The bytes up to the end of the header. The parser would allocate, recurse and multiply as far
/// as a header tells it to, so its length, its nesting and its numbers are bounded first.
fn header(reader: &mut impl Read) -> Result<Vec<u8>, NpyError> {
    let mut header = vec![0; 12];
    reader.read_exact(&mut header).map_err(NpyError::Malformed)?;
    let (start, length) = match header[..] {
        [b'P', b'K', ..] => return Err(NpyError::Archive),
        [0x93, .., 1, _, a, b, _, _] => (10, u32::from_le_bytes([a, b, 0, 0])),
        [0x93, .., a, b, c, d] => (12, u32::from_le_bytes([a, b, c, d])),
        _ => return Ok(header),
    };
    limits::within("the bytes of a .npy header", length.into(), HEADER_BYTES)?;
    reader.take((start + u64::from(length)).saturating_sub(12)).read_to_end(&mut header)?;
    let text = String::from_utf8_lossy(&header[start as usize..]);
    limits::within(
        "the brackets of a .npy header",
        text.matches(['(', '[', '{']).count() as u64,
        8,
    )?;
    let shape =
        text.split("shape").nth(1).and_then(|rest| rest.split(')').next()).unwrap_or_default();
    let extents =
        shape.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse::<u64>().ok());
    limits::within(
        "the cells of a buffer",
        limits::product(extents.map(|n| n.max(1))),
        BUFFER_CELLS,
    )?;
    Ok(header)
}

/// Spells the native order of bytes, `=`, as this machine's. The parser knows only `<` and `>`.
fn name_the_byte_order(header: &mut [u8]) {
    let native = if cfg!(target_endian = "big") { b'>' } else { b'<' };
    let opens_a_type = |pair: &[u8]| matches!(pair, [b'\'' | b'"', b'=']);
    // The first 10 bytes are binary.
    if let Some(quote) = header.windows(2).skip(10).position(opens_a_type) {
        header[10 + quote + 1] = native;
    }
}

/// The elements of a file, which come after its header.
struct Data<R> {
    reader: R,
    count: usize,
    is_big_endian: bool,
}

impl<R: Read> Data<R> {
    /// Reads every element. `word` is given each one's bytes, the least significant first.
    fn words<const SIZE: usize>(
        mut self,
        word: impl Fn([u8; SIZE]) -> Word,
    ) -> Result<Vec<Word>, NpyError> {
        // The header may promise more than the file holds, so memory grows with what is read.
        let mut words = Vec::new();
        let mut buffer = vec![[0; SIZE]; BATCH.min(self.count)];
        while words.len() < self.count {
            let batch = &mut buffer[..BATCH.min(self.count - words.len())];
            self.reader.read_exact(batch.as_flattened_mut()).map_err(NpyError::Malformed)?;
            if self.is_big_endian {
                batch.iter_mut().for_each(|bytes| bytes.reverse());
            }
            words.extend(batch.iter().map(|&bytes| word(bytes)));
        }
        Ok(words)
    }
}

/// Writes a tensor. NumPy has neither bf16 nor tf32, so those are written as the equal f32.
pub fn write(tensor: &Tensor, mut writer: impl Write) -> io::Result<()> {
    write_to(tensor, &mut writer)
}

/// Not being generic, this is compiled in this crate, which is optimised when its caller is not.
fn write_to(tensor: &Tensor, writer: &mut dyn Write) -> io::Result<()> {
    let whole = |word: Word| word.0.to_ne_bytes();
    let half = |word: Word| half::f16::from_f32(word.f32()).to_ne_bytes();
    match tensor.ty() {
        Type::I32 => write_as::<i32, 4>(tensor, writer, whole),
        Type::F16 => write_as::<half::f16, 2>(tensor, writer, half),
        Type::F32 | Type::Bf16 | Type::Tf32 => write_as::<f32, 4>(tensor, writer, whole),
    }
}

/// Writes a tensor as elements of `T`, whose bytes are in this machine's order.
fn write_as<T: npyz::AutoSerialize, const SIZE: usize>(
    tensor: &Tensor,
    writer: &mut dyn Write,
    bytes: impl Fn(Word) -> [u8; SIZE],
) -> io::Result<()> {
    let shape: Vec<_> = tensor.shape().iter().map(|&extent| extent as u64).collect();
    let mut header = Vec::new();
    npyz::WriteOptions::<T>::new().default_dtype().shape(&shape).writer(&mut header).begin_nd()?;
    writer.write_all(&header)?;
    for batch in tensor.words().chunks(BATCH) {
        let batch: Vec<_> = batch.iter().map(|&word| bytes(word)).collect();
        writer.write_all(batch.as_flattened())?;
    }
    writer.flush()
}
