//! Tensor maps: copies between a box of a tensor and a dense, perhaps swizzled, tile of shared
//! memory. What lies outside the tensor is filled on a load, and dropped on a store.

use cubecl_core::ir::{ElemType, FloatKind};
use cubecl_server::server::TensorMapMeta;
use cubecl_server::tma::{
    Im2colArgs, OobFill, TensorMapFormat, TensorMapInterleave, TensorMapSwizzle,
};
use tilecheck_interp::arith::Format;
use tilecheck_interp::model::Type;

use super::bulk::{Mover, Parcel, Run};
use super::state::Channel;
use super::turn::Turn;
use crate::check::alignment::Rule;
use crate::memory::Pointer;
use crate::program::swizzled;
use crate::stop::Stop;

/// The bytes that a swizzle moves together, and that a tensor's rows must be aligned to.
const CHUNK: usize = 16;
const TILE_ALIGNMENT: usize = 128;
const LONGEST_BOX_EDGE: usize = 256;

/// A box of a tensor, as rows along the last dimension.
struct Transfer<'a> {
    map: &'a TensorMapMeta,
    tensor: Pointer,
    /// The coordinates of each row, in every dimension but the last.
    rows: Vec<Vec<i64>>,
    first_column: i64,
    columns: usize,
    /// The bytes in a swizzled line; 16 if there is no swizzle.
    swizzle: usize,
}

impl<'a> Transfer<'a> {
    fn new(
        map: &'a TensorMapMeta,
        tensor: Pointer,
        corner: &[u64],
        offsets: &[u64],
    ) -> Result<Self, Stop> {
        let corner: Vec<_> = corner.iter().map(|&bits| i64::from(bits as i32)).collect();
        if corner.len() != map.metadata.shape().len() || corner.len() != map.elem_stride.len() {
            return Err(Stop::unsupported("a tensor copy whose rank is not its map's"));
        }
        let (&first_column, outer) = corner.split_last().expect("a tensor copy has coordinates");
        let (rows, columns) = match &map.format {
            TensorMapFormat::Tiled(tiled) => tiled_rows(map, &tiled.tile_size, outer)?,
            TensorMapFormat::Im2col(im2col) => {
                (pixel_rows(map, im2col, outer, offsets), im2col.channels_per_pixel as usize)
            }
            TensorMapFormat::Im2colWide(_) => return Err(Stop::unsupported("wide im2col")),
        };
        let swizzle = match map.swizzle {
            TensorMapSwizzle::None => CHUNK,
            TensorMapSwizzle::B32 => 32,
            TensorMapSwizzle::B64 => 64,
            TensorMapSwizzle::B128 => 128,
            TensorMapSwizzle::B128Atom32B
            | TensorMapSwizzle::B128Atom32BFlip8B
            | TensorMapSwizzle::B128Atom64B => {
                return Err(Stop::unsupported(format_args!("the swizzle {:?}", map.swizzle)));
            }
        };
        let transfer = Self { map, tensor, rows, first_column, columns, swizzle };
        transfer.validate()?;
        Ok(transfer)
    }

    /// Refuses the maps that CUDA refuses to encode, and those that the simulator lacks.
    fn validate(&self) -> Result<(), Stop> {
        let size = self.map.elem_ty.size();
        let strides = self.map.metadata.strides();
        let fault = if !matches!(self.map.interleave, TensorMapInterleave::None) {
            "an interleaved tensor map"
        } else if strides.iter().rev().skip(1).any(|stride| !(stride * size).is_multiple_of(CHUNK))
        {
            "a tensor map whose strides are not multiples of 16 bytes"
        } else if !self.row_size().is_multiple_of(CHUNK) {
            "a tensor map whose box has rows that are not a multiple of 16 bytes"
        } else if self.swizzle > CHUNK && self.row_size() > self.swizzle {
            "a tensor map whose box is wider than its swizzle"
        } else {
            return Ok(());
        };
        Err(Stop::unsupported(fault))
    }

    fn row_size(&self) -> usize {
        self.columns * self.map.elem_ty.size()
    }

    fn size(&self) -> usize {
        self.rows.len() * self.row_size()
    }

    /// The part of each row that is inside the tensor.
    fn tensor_runs(&self) -> impl Iterator<Item = Run> {
        let size = self.map.elem_ty.size();
        let shape = self.map.metadata.shape();
        let width = shape[shape.len() - 1] as i64;
        let start = self.first_column.clamp(0, width);
        let end = (self.first_column + self.columns as i64).clamp(0, width);
        let inside = self.rows.iter().enumerate().filter(move |(_, row)| {
            start < end
                && row.iter().zip(shape.iter()).all(|(at, &extent)| (0..extent as i64).contains(at))
        });
        inside.map(move |(index, row)| {
            let terms = row.iter().zip(self.map.metadata.strides().iter());
            let first =
                terms.map(|(&at, stride)| at as usize * stride).sum::<usize>() + start as usize;
            Run {
                pointer: self.tensor.plus(first * size),
                size: (end - start) as usize * size,
                at: index * self.row_size() + (start - self.first_column) as usize * size,
            }
        })
    }

    fn tile_runs(&self, tile: Pointer) -> impl Iterator<Item = Run> {
        let array = Pointer::to_region(tile.region());
        (0..self.size()).step_by(CHUNK).map(move |at| Run {
            pointer: array.plus(swizzled(tile.offset() + at, self.swizzle)),
            size: CHUNK,
            at,
        })
    }
}

/// The rows of a box, and their length.
fn tiled_rows(
    map: &TensorMapMeta,
    extents: &[usize],
    corner: &[i64],
) -> Result<(Vec<Vec<i64>>, usize), Stop> {
    if extents.len() != corner.len() + 1 || extents.iter().any(|&edge| edge > LONGEST_BOX_EDGE) {
        return Err(Stop::unsupported(format_args!("a tensor map whose box is {extents:?}")));
    }
    let mut rows = vec![Vec::new()];
    for ((&start, &extent), &step) in corner.iter().zip(extents).zip(map.elem_stride.iter()) {
        let along = (start..start + extent as i64).step_by(step.max(1));
        let extend =
            |row: &Vec<i64>| along.clone().map(|at| [&row[..], &[at]].concat()).collect::<Vec<_>>();
        rows = rows.iter().flat_map(extend).collect();
    }
    Ok((rows, extents[corner.len()]))
}

/// The pixels of an im2col column: a walk of the map's bounding box, batch after batch.
fn pixel_rows(
    map: &TensorMapMeta,
    im2col: &Im2colArgs,
    start: &[i64],
    offsets: &[u64],
) -> Vec<Vec<i64>> {
    let mut position = start.to_vec();
    let mut rows = Vec::new();
    for _ in 0..im2col.pixels_per_column {
        let mut row = position.clone();
        for (at, &offset) in row[1..].iter_mut().zip(offsets) {
            *at += offset as i64;
        }
        rows.push(row);
        for dimension in (0..position.len()).rev() {
            position[dimension] += map.elem_stride[dimension] as i64;
            let Some(spatial) = dimension.checked_sub(1) else { break };
            let extent = map.metadata.shape()[dimension] as i64;
            if position[dimension] < extent + i64::from(im2col.pixel_box_upper_corner[spatial]) {
                break;
            }
            position[dimension] = im2col.pixel_box_lower_corner[spatial].into();
        }
    }
    rows
}

/// A map of tf32 rounds each f32 that it loads, to nearest even.
fn round_to_tf32(bytes: &mut [u8]) {
    for element in bytes.as_chunks_mut().0 {
        *element =
            Format::of(Type::Tf32).nearest(f32::from_le_bytes(*element).into()).to_le_bytes();
    }
}

impl<'a> Turn<'a, '_> {
    fn transfer(
        &mut self,
        lane: usize,
        [tensor, tile]: [Pointer; 2],
        corner: &[u64],
        offsets: &[u64],
    ) -> Result<Transfer<'a>, Stop> {
        let map = self.launch.bindings.get(tensor.region()).and_then(|binding| binding.tensor_map);
        let map = map.ok_or_else(|| Stop::unsupported("a tensor copy without a tensor map"))?;
        let transfer = Transfer::new(map, tensor, corner, offsets)?;
        self.require_aligned(lane, tile, Rule::new("the tile of a tensor copy", TILE_ALIGNMENT));
        let skipped = transfer.first_column.rem_euclid(CHUNK as i64) as usize * map.elem_ty.size();
        self.require_aligned(
            lane,
            tensor.plus(skipped),
            Rule::new("the box of a tensor copy", CHUNK),
        );
        Ok(transfer)
    }

    /// Loads a box, and gives its size in bytes.
    pub fn tensor_load(
        &mut self,
        mover: Mover,
        rank: usize,
        operands: &[u64],
    ) -> Result<usize, Stop> {
        let tile = Pointer(operands[1]);
        let (corner, offsets) = operands[2..].split_at(rank);
        let transfer = self.transfer(mover.lane, [Pointer(operands[0]), tile], corner, offsets)?;
        let mut parcel = Parcel::new(transfer.size());
        if let OobFill::NaN = transfer.map.oob_fill {
            parcel.contents.bytes.fill(0xff);
        }
        self.read_runs(mover, transfer.tensor_runs(), &mut parcel)?;
        if transfer.map.elem_ty == ElemType::Float(FloatKind::TF32) {
            round_to_tf32(&mut parcel.contents.bytes);
        }
        self.write_runs(mover, transfer.tile_runs(tile), &parcel)?;
        Ok(transfer.size())
    }

    pub fn tensor_store(&mut self, lane: usize, operands: &[u64]) -> Result<(), Stop> {
        let tile = Pointer(operands[0]);
        let transfer = self.transfer(lane, [Pointer(operands[1]), tile], &operands[2..], &[])?;
        let plane = self.plane.index;
        let reader = Mover { lane, channel: Some(self.channel(Channel::StoreReads { plane })?) };
        let writer = Mover { lane, channel: Some(self.channel(Channel::StoreWrites { plane })?) };
        let mut parcel = Parcel::new(transfer.size());
        self.read_runs(reader, transfer.tile_runs(tile), &mut parcel)?;
        self.write_runs(writer, transfer.tensor_runs(), &parcel)
    }
}
