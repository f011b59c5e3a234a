//! Deforms a mesh, refits its tree and renders its ambient occlusion, all on the GPU. Only the picture comes back.
//!
//! `cargo run -p bvh-gpu --example ambient_occlusion [PICTURE.png]`

use std::{error::Error, fs::File, io::BufWriter};

use bvh_gpu::{
    Gpu, GpuScene, Lbvh, MeshBuffers,
    wgpu::{self, BufferBindingType, BufferUsages},
};

/// The vertices along each side of the mesh, and the pixels along each side of the picture. Both are multiples of 8.
const SIDE: u32 = 192;
const IMAGE_SIDE: u32 = 384;
const FRAMES: u32 = 8;
/// One triangle, whose corners follow the sheet's vertices.
const FLOOR: [[f32; 4]; 3] = [[-9.0, 0.0, -5.0, 1.0], [0.0, 0.0, 9.0, 1.0], [9.0, 0.0, -5.0, 1.0]];

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).unwrap_or("ambient-occlusion.png".into());
    let gpu = &Gpu::request()?;
    let (device, queue) = (gpu.device(), gpu.queue());
    println!("adapter: {}{}", device.adapter_info().name, if gpu.is_software() { " (software)" } else { "" });

    let buffer = |bytes: u32, usage| {
        let usage = usage | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: bytes.into(),
            usage,
            mapped_at_creation: false,
        })
    };
    let mut triangles = sheet();
    triangles.push([0, 1, 2].map(|corner| SIDE * SIDE + corner));
    let (vertex_count, triangle_count) = (SIDE * SIDE + 3, triangles.len() as u32);
    let indices = &buffer(12 * triangle_count, BufferUsages::STORAGE);
    queue.write_buffer(indices, 0, bytemuck::cast_slice(&triangles));
    let time = &buffer(4, BufferUsages::UNIFORM);
    let vertices = &buffer(16 * vertex_count, BufferUsages::STORAGE);
    queue.write_buffer(vertices, (16 * SIDE * SIDE).into(), bytemuck::cast_slice(&FLOOR));
    let pixels = &buffer(4 * IMAGE_SIDE * IMAGE_SIDE, BufferUsages::STORAGE);

    let index_format = wgpu::IndexFormat::Uint32;
    let mesh =
        MeshBuffers { vertices, vertex_count, vertex_stride: 4, indices, index_format, triangle_count };
    let tree = Lbvh::new(gpu, &mesh)?;
    let (bind_group, [deform, render]) = shaders(gpu, tree.scene(), [time, vertices, pixels]);
    let run = |pass: &mut wgpu::ComputePass<'_>, pipeline, side: u32| {
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, tree.scene().bind_group(), &[]);
        pass.set_bind_group(1, &bind_group, &[]);
        pass.dispatch_workgroups(side / 8, side / 8, 1);
    };

    for frame in 1..=FRAMES {
        queue.write_buffer(time, 0, bytemuck::bytes_of(&(frame as f32 / FRAMES as f32)));
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        run(&mut pass, &deform, SIDE);
        // The sheet was all zeros until the first frame, so that one builds anew.
        if frame == 1 {
            tree.build(&mut pass)?
        } else {
            tree.refit(&mut pass)?
        }
        if frame == FRAMES {
            run(&mut pass, &render, IMAGE_SIDE);
        }
        drop(pass);
        queue.submit([encoder.finish()]);
    }
    tree.check()?;

    let mut encoder = png::Encoder::new(BufWriter::new(File::create(&path)?), IMAGE_SIDE, IMAGE_SIDE);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&gpu.read_buffer(pixels, pixels.size() as usize)?)?;
    writer.finish()?;
    println!("wrote {path}: frame {FRAMES} of {triangle_count} deforming triangles");
    Ok(())
}

/// Two triangles for each square of a sheet of vertices.
fn sheet() -> Vec<[u32; 3]> {
    let corners = (0..SIDE * (SIDE - 1)).filter(|at| at % SIDE != SIDE - 1);
    corners.flat_map(|at| [[at, at + SIDE, at + 1], [at + 1, at + SIDE, at + SIDE + 1]]).collect()
}

/// The shader's own bind group, and its two entry points. The scene is group 0.
fn shaders(
    gpu: &Gpu,
    scene: &GpuScene,
    buffers: [&wgpu::Buffer; 3],
) -> (wgpu::BindGroup, [wgpu::ComputePipeline; 2]) {
    let (device, storage) = (gpu.device(), BufferBindingType::Storage { read_only: false });
    let entries = &[(0, BufferBindingType::Uniform), (1, storage), (2, storage)].map(|(binding, ty)| {
        let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
        wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
    });
    let layout = &device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
    let entries = &[0, 1, 2].map(|binding| wgpu::BindGroupEntry {
        binding,
        resource: buffers[binding as usize].as_entire_binding(),
    });
    let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });

    let constants = format!("const SIDE = {SIDE}; const IMAGE_SIDE = {IMAGE_SIDE};\n");
    let source =
        wgpu::ShaderSource::Wgsl((bvh_gpu::wgsl(0) + &constants + include_str!("shader.wgsl")).into());
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        bind_group_layouts: &[Some(&GpuScene::bind_group_layout(gpu)), Some(layout)],
        ..Default::default()
    });
    let pipeline = |name| {
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(name),
            layout: Some(&layout),
            module,
            entry_point: Some(name),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &scene.constants(),
                ..Default::default()
            },
            cache: None,
        })
    };
    (bind_group, ["deform", "render"].map(pipeline))
}
