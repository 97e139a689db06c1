//! Finds a device's arithmetic by launching kernels on it, never from its name.
//!
//! Each probe runs a small case, and looks for the profile under which the interpreter gives the
//! device's bits. If there is none, the comparisons that need it fall back to `exact-data`.

use serde::{Deserialize, Serialize};
use tilecheck_interp::model::{
    BlockModel, Capabilities, Case, Combine, DataStyle, Fragment, HalfRounding, Profile, Tensor,
    Type, Word,
};
use tilecheck_interp::{Inputs, Plan, data, interpret};
use tilecheck_kernels::{Backend, Device, General, Job};

use crate::judge::compare;

/// A backend's device, and what probing it found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The backend.
    pub backend: Backend,
    /// The API that was obtained.
    pub api: String,
    /// The adapter's name.
    pub adapter: String,
    /// What it can run.
    pub capabilities: Capabilities,
    /// How it rounds.
    pub arithmetic: Profile,
    /// Whether its f32 arithmetic fits a model. If not, only exact data is compared by bits.
    pub modelled: bool,
    /// What could not be probed, and what follows from that.
    pub notes: Vec<String>,
}

impl std::fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} over {} on {}", self.backend, self.api, self.adapter)
    }
}

impl DeviceInfo {
    /// What is known before any probe: nothing of the arithmetic.
    pub(crate) fn unprobed(device: &Device) -> Self {
        let (capabilities, mut arithmetic) = (device.capabilities(), Profile::default());
        (arithmetic.f16, arithmetic.bf16) = (HalfRounding::Unknown, HalfRounding::Unknown);
        (arithmetic.signed_zeros, arithmetic.specials, arithmetic.plane_butterfly) =
            (false, false, false);
        (arithmetic.plane, arithmetic.literal) = (capabilities.plane, false);
        let (api, adapter) = (device.api().into(), device.adapter().into());
        Self {
            backend: device.backend(),
            api,
            adapter,
            capabilities,
            arithmetic,
            modelled: false,
            notes: Vec::new(),
        }
    }
}

/// One thing to find out. Each costs a kernel's compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Probe {
    Float(Type),
    Literal,
    Atomic,
    Plane,
    LoopLimit,
    TensorCores(Fragment),
}

impl std::fmt::Display for Probe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Float(ty) => write!(f, "{ty} arithmetic"),
            Self::Literal => f.write_str("sums that start from zero"),
            Self::Atomic => f.write_str("atomic adds"),
            Self::Plane => f.write_str("folds across a plane"),
            Self::LoopLimit => f.write_str("long loops"),
            Self::TensorCores(fragment) => write!(
                f,
                "{} from {} into {}",
                fragment.instruction, fragment.input, fragment.accumulator
            ),
        }
    }
}

impl Probe {
    /// Every probe that applies to a device, in the order that they are made.
    pub fn all(device: &DeviceInfo) -> Vec<Self> {
        let capabilities = &device.capabilities;
        let mut probes: Vec<_> = capabilities
            .types
            .iter()
            .filter(|ty| ty.is_float())
            .map(|&ty| Self::Float(ty))
            .collect();
        probes.push(Self::Literal);
        probes.extend(capabilities.atomic_add.contains(&Type::F32).then_some(Self::Atomic));
        probes.extend((capabilities.plane > 1).then_some(Self::Plane));
        probes.extend(
            matches!(device.backend, Backend::Wgsl | Backend::Spirv).then_some(Self::LoopLimit),
        );
        let mut fragments = capabilities.fragments.clone();
        fragments.sort_by_key(|each| {
            (each.input, each.accumulator, each.instruction, std::cmp::Reverse(each.shape[2]))
        });
        fragments.dedup_by_key(|each| (each.input, each.accumulator, each.instruction));
        probes.extend(fragments.into_iter().map(Self::TensorCores));
        probes
    }

    /// Whether its result bears on a plan.
    pub fn bears_on(self, plan: &Plan) -> bool {
        match self {
            Self::Float(ty) => [Type::F32, plan.sum_type, plan.out.ty].contains(&ty),
            Self::Literal => true,
            Self::Atomic => plan.case().kernel.combine == Combine::Atomic,
            Self::Plane => plan.unit_share.reduces(),
            Self::LoopLimit => plan.terms() > 1 << 10,
            Self::TensorCores(fragment) => {
                (fragment.instruction, fragment.input, fragment.accumulator)
                    == (plan.case().kernel.accumulator, plan.inputs[0].ty, plan.sum_type)
            }
        }
    }

    /// Runs the probe, and records what it finds in `info`.
    pub fn run(self, device: &Device, info: &mut DeviceInfo) {
        let found = match self {
            Self::Float(ty) => float(device, info, ty),
            Self::Literal => literal(device, info),
            Self::Atomic => atomic(device, info),
            Self::Plane => plane(device, info),
            Self::LoopLimit => loop_limit(device, info),
            Self::TensorCores(fragment) => tensor_cores(device, info, fragment),
        };
        if found.is_none() {
            self.failed(info, "fit no model");
        }
    }

    /// Records that the probe found nothing.
    pub fn failed(self, info: &mut DeviceInfo, why: &str) {
        let effect = match self {
            Self::Plane if !info.capabilities.plane_ops => "cases that need them are unsupported",
            Self::LoopLimit | Self::Atomic => "the default is assumed",
            _ => "cases that depend on it use exact-data",
        };
        info.notes.push(format!("the probe of {self} {why}; {effect}"));
    }
}

/// Launches of one case under several seeds and kinds of data.
struct Samples(Vec<(Case, Tensor)>);

impl Samples {
    fn new(device: &Device, text: &str, styles: &[DataStyle], seeds: u64) -> Option<Self> {
        let base: Case = format!("format = 1\n{text}").parse().ok()?;
        let cases = styles.iter().flat_map(|&style| (0..seeds).map(move |seed| (style, seed))).map(
            |(generate, seed)| {
                let mut case = base.clone();
                (case.generate, case.seed) = (generate, seed);
                case
            },
        );
        let launch = |case: Case| {
            let plan = Plan::new(&case).ok()?;
            let (inputs, before) = (
                Inputs::new(&plan).ok()?,
                data::tabulate(&plan.out, |cell| data::initial(&plan, cell)),
            );
            let job = Job {
                index: 0,
                case: plan.case(),
                inputs: inputs.tensors(),
                before: &before,
                poison: &data::poison,
            };
            let readback = tilecheck_kernels::submit(device.client(), &General, &[job])
                .read()
                .ok()?
                .pop()?
                .ok()?;
            Some((case, readback.out))
        };
        cases.map(launch).collect::<Option<_>>().map(Self)
    }

    /// Whether the interpreter, under `profile`, gives the device's bits wherever it promises any.
    fn fit(&self, profile: &Profile) -> bool {
        self.0.iter().all(|(case, found)| {
            let mut case = case.clone();
            case.arithmetic = Some(profile.clone());
            let Ok(plan) = Plan::new(&case) else { return false };
            let agrees = |(&a, &b): (&Word, &Word)| {
                compare::same(&plan, a, b) || !profile.specials && !a.f32().is_finite()
            };
            let expected = Inputs::new(&plan).and_then(|inputs| interpret(&plan, &inputs));
            expected
                .is_ok_and(|expected| expected.tensor.words().iter().zip(found.words()).all(agrees))
        })
    }

    /// Applies to `profile` the first of some changes under which the samples fit.
    fn settle<T: Copy>(
        &self,
        profile: &mut Profile,
        choices: impl IntoIterator<Item = T>,
        change: impl Fn(&mut Profile, T),
    ) -> Option<()> {
        let changed = |choice| {
            let mut candidate = profile.clone();
            change(&mut candidate, choice);
            candidate
        };
        *profile = choices.into_iter().map(changed).find(|candidate| self.fit(candidate))?;
        Some(())
    }
}

fn matmul([m, n, k]: [u32; 3], levels: &str, input: Type, out: Type) -> String {
    format!(
        "op = 'sum-prod'\nspace = 'm={m}, n={n}, k={k}'\nlevels = '{levels}'\n\
         lhs = {{ dims = ['m', 'k'], type = '{input}' }}\nrhs = {{ dims = ['k', 'n'], type = '{input}' }}\n\
         out = {{ dims = ['m', 'n'], type = '{out}' }}\n"
    )
}

fn float(device: &Device, info: &mut DeviceInfo, ty: Type) -> Option<()> {
    // A short sum shows the sign of zero. A half type needs a long one to show a double rounding,
    // and its inputs are f32 so that its conversions are probed too.
    let text = matmul(
        [48, 48, if ty == Type::F32 { 2 } else { 24 }],
        "leaf(m=1, n=1).walk_every(n).cubes(m)",
        Type::F32,
        ty,
    );
    let samples = Samples::new(device, &text, &[DataStyle::Ordinary, DataStyle::Wide], 8)?;
    let profile = &mut info.arithmetic;
    if ty != Type::F32 {
        let roundings = [HalfRounding::Fused, HalfRounding::Unfused, HalfRounding::ThroughF32];
        return samples.settle(
            profile,
            roundings.into_iter().flat_map(|each| [(each, true), (each, false)]),
            |profile, (rounding, kept)| match ty {
                Type::F16 => (profile.f16, profile.half_subnormals) = (rounding, kept),
                _ => profile.bf16 = rounding,
            },
        );
    }
    let choices = [(true, true), (true, false), (false, true), (false, false)];
    samples
        .settle(profile, choices, |profile, choice| (profile.fused, profile.subnormals) = choice)?;
    (info.modelled, profile.atomic_subnormals) = (true, profile.subnormals);
    samples.settle(profile, [true, false], |profile, kept| profile.signed_zeros = kept)?;
    // WGSL and Vulkan let a compiler assume that no value is infinite or NaN.
    let promised = matches!(info.backend, Backend::Cpu | Backend::Cuda);
    Samples::new(device, &text, &[DataStyle::Special], 2)?.settle(
        profile,
        [promised],
        |profile, kept| profile.specials = kept,
    );
    Some(())
}

/// A block of registers that is lined along the sum rounds each product and then adds it. A
/// compiler that simplifies `fma(a, b, 0)` fuses the two.
fn literal(device: &Device, info: &mut DeviceInfo) -> Option<()> {
    let fits = |width| {
        let text = matmul([16, 16, 4], "leaf(m=2, n=2, k=4).cubes(m, n)", Type::F32, Type::F32)
            .replace("['k', 'n']", "['n', 'k']")
            .replace("'k'],", &format!("'k'], width = {width},"));
        let text = text + "kernel = { accumulator = 'registers' }";
        Some(Samples::new(device, &text, &[DataStyle::Ordinary], 2)?.fit(&info.arithmetic))
    };
    let literal = fits(1)? && fits(2)?;
    let profile = &mut info.arithmetic;
    profile.literal = literal;
    profile.signed_zeros &= profile.literal;
    Some(())
}

fn atomic(device: &Device, info: &mut DeviceInfo) -> Option<()> {
    let text = matmul([16, 16, 2], "leaf(m=1, n=1, k=1).cubes(m, n, k)", Type::F32, Type::F32)
        + "kernel = { combine = 'atomic' }";
    Samples::new(device, &text, &[DataStyle::Wide], 12)?.settle(
        &mut info.arithmetic,
        [true, false],
        |profile, kept| profile.atomic_subnormals = kept,
    )
}

/// wgpu withholds plane operations from a software adapter that has them, so they are tried.
fn plane(device: &Device, info: &mut DeviceInfo) -> Option<()> {
    let plane = info.capabilities.plane;
    let text = format!(
        "op = 'sum'\nspace = 'm=64, k={plane}'\nlevels = 'leaf(m=1).units(k={plane}).cubes(m)'\n\
         lhs = {{ dims = ['m', 'k'] }}\nout = {{ dims = ['m'] }}"
    );
    info.capabilities.plane_ops = Samples::new(device, &text, &[DataStyle::Exact], 1)
        .is_some_and(|samples| samples.fit(&info.arithmetic));
    info.capabilities.plane_ops.then_some(())?;
    Samples::new(device, &text, &[DataStyle::Ordinary], 2)?.settle(
        &mut info.arithmetic,
        [true],
        |profile, known| profile.plane_butterfly = known,
    )
}

fn loop_limit(device: &Device, info: &mut DeviceInfo) -> Option<()> {
    const STEPS: u64 = 70_000;
    let text = format!(
        "op = 'sum'\nspace = 'm=1, k=dyn({STEPS})'\nlevels = 'leaf(m=1, k=1).walk_every(m, k)'\n\
         lhs = {{ dims = ['m'], axes = 'm, k', values = [1] }}\nout = {{ dims = ['m'] }}"
    );
    let counted =
        Samples::new(device, &text, &[DataStyle::Exact], 1)?.0[0].1.words()[0].f32() as u64;
    info.arithmetic.loop_limit = (counted < STEPS).then_some(counted);
    Some(())
}

fn tensor_cores(device: &Device, info: &mut DeviceInfo, fragment: Fragment) -> Option<()> {
    let Fragment { instruction, input, accumulator, shape: [m, n, k] } = fragment;
    let levels = format!("leaf(m={m}, n={n}, k={k}).walk_every(k).cubes(m, n)");
    let kernel = format!(
        "kernel = {{ accumulator = '{instruction}', accumulate_in = '{accumulator}', lanes = 'plane' }}"
    );
    let samples = Samples::new(
        device,
        &(matmul([m, n, 2 * k], &levels, input, accumulator) + &kernel),
        &[DataStyle::Ordinary, DataStyle::Wide],
        6,
    )?;
    let models = [16, 8, 4, 32, 2, 1]
        .into_iter()
        .filter(|&block| block <= k)
        .flat_map(|block| (25..=35).chain((10..25).rev()).map(move |bits| (block, bits)));
    samples.settle(&mut info.arithmetic, models, |profile, (block, bits)| {
        profile.tensor_cores.push(BlockModel::new(instruction, input, accumulator, block, bits));
    })
}
