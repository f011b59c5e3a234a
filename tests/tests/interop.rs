//! Other maths libraries' types go in and come out with no glue.

use std::ops::ControlFlow;

use bvh_core::{
    Aabb, Error, Mesh, OwnedMesh, Ray, Scene, Vec3,
    build::BuildOptions,
    scene::Instance,
    shape::{Capsule, ClipDepth, DOP_14, Dop, Frustum, OrientedBox, Plane, Sphere},
};
use bvh_tests::Model;
use glam::{Affine3, Affine3A, Mat4, Quat, Vec3A};

const STOP: ControlFlow<()> = ControlFlow::Break(());

#[test]
fn points_and_rotations_of_any_type_make_the_same_shapes() {
    let (a, b, turn) = (Vec3::new(1.0, 2.0, 3.0), Vec3::new(4.0, 5.0, 6.0), Quat::from_rotation_y(0.3));
    let (point, vector) = (mint::Point3::from(a), mint::Vector3::from(b));
    assert_eq!(Ray::new(point, vector), Ray::new(a, b));
    assert_eq!(Ray::new(Vec3A::from(a), b.to_array()), Ray::new(a, b));
    assert_eq!(Aabb::new(Vec3A::from(a), Vec3A::from(b)), Aabb::new(a, b));
    assert_eq!(Aabb::around([point]), Aabb::new(a, a));
    assert_eq!(Sphere::new(point, 1.0), Sphere::new(a, 1.0));
    assert_eq!(Capsule::new(point, Vec3A::from(b), 1.0), Capsule::new(a, b, 1.0));
    assert_eq!(Plane::new(vector, 1.0), Plane::new(b, 1.0));
    assert_eq!(OrientedBox::new(point, vector, mint::Quaternion::from(turn)), OrientedBox::new(a, b, turn));
    assert_eq!(OrientedBox::new(a, b, turn.to_array()).rotation, turn);
    assert_eq!(Dop::around(&DOP_14.map(Vec3A::from), &[point]), Dop::around(&DOP_14, &[a]));
}

#[test]
fn vertices_and_queries_of_any_type_give_the_same_answers() {
    let model = Model::floor(3);
    let padded: Vec<Vec3A> =
        model.vertices.iter().map(|vertex| Vec3A::from_vec4(vertex.extend(f32::NAN))).collect();
    let foreign: Vec<mint::Point3<f32>> = model.vertices.iter().map(|&vertex| vertex.into()).collect();
    for options in [BuildOptions::FAST_TRACE, BuildOptions::SMALL_CHIP] {
        let borrowed = Mesh::new(&padded, &model.triangles).unwrap().with_vertices(&padded).unwrap();
        for mesh in
            [OwnedMesh::from_mesh(&borrowed, &options), OwnedMesh::new(&foreign, &model.triangles, &options)]
        {
            let (mesh, above) = (mesh.unwrap(), mint::Point3 { x: 2.5, y: 2.0, z: 1.25 });
            let on_floor: mint::Point3<f32> = mesh.view().nearest(above, 9.0).unwrap().point.into();
            assert_eq!(on_floor, mint::Point3 { y: 0.0, ..above });
            assert!(mesh.view().overlapping(&on_floor, |_| STOP).is_some());
            assert!(mesh.view().overlapping(&Vec3A::from(above), |_| STOP).is_none());
            let contact = mesh.view().sweep(&Sphere::new(above, 0.5), Vec3A::NEG_Y, 9.0).unwrap().unwrap();
            assert_eq!((contact.t, contact.normal.into()), (1.5, [0.0, 1.0, 0.0]));
        }
    }
}

#[test]
fn transforms_of_any_form_place_an_instance_alike() {
    let affine = Affine3::from_scale_rotation_translation(
        Vec3::new(1.0, 2.0, 3.0),
        Quat::from_rotation_x(0.4),
        Vec3::new(5.0, 6.0, 7.0),
    );
    let matrix = Mat4::from(affine);
    let instances = [
        Instance::new(0, affine),
        Instance::new(0, Affine3A::from(affine)),
        Instance::new(0, matrix),
        Instance::new(0, affine.to_cols_array()),
        Instance::new(0, affine.to_cols_array_2d()),
        Instance::new(0, matrix.to_cols_array()),
        Instance::new(0, matrix.to_cols_array_2d()),
        Instance::new(0, mint::ColumnMatrix4::from(matrix)),
        Instance::new(0, mint::RowMatrix4::from(matrix)),
    ];
    assert!(instances.iter().all(|instance| instance.transform == affine));

    let cube = OwnedMesh::from_mesh(&Model::cube().mesh(), &BuildOptions::FAST_TRACE).unwrap();
    let (meshes, mut scene) = ([cube.view()], Scene::with_capacity(1));
    let handle = scene.insert(&meshes, &Instance::new(0, Affine3::IDENTITY)).unwrap();
    scene.set_transform(&meshes, handle, matrix.to_cols_array()).unwrap();
    assert_eq!(scene.view(&meshes).unwrap().overlapping_mesh(&meshes[0], &matrix, |_, _| STOP), Ok(Some(())));
    // Rows in place of columns put the translation where a perspective would be.
    assert_eq!(
        scene.set_transform(&meshes, handle, matrix.transpose().to_cols_array()),
        Err(Error::InvalidTransform)
    );
    assert_eq!(scene.get(handle).map(|instance| instance.transform), Ok(affine));

    let camera = matrix.transpose();
    assert_eq!(
        Frustum::from_matrix(&camera.to_cols_array_2d(), ClipDepth::ZeroToOne),
        Frustum::from_matrix(&camera, ClipDepth::ZeroToOne)
    );
}

#[test]
fn nalgebra_goes_in_as_the_manual_says() {
    use nalgebra::{Isometry3, Point3, Vector3};
    let pose = Isometry3::new(Vector3::new(5.0, 6.0, 7.0), Vector3::new(0.1_f32, 0.2, 0.3));
    let (point, direction) = (Point3::new(1.0, 2.0, 3.0), Vector3::new(0.0, 1.0, 0.0));
    let placed = Instance::new(0, pose.to_homogeneous()).transform.transform_point3(Vec3::new(1.0, 2.0, 3.0));
    assert!((Point3::from(placed.to_array()) - pose * point).norm() < 1e-5);
    let turned = OrientedBox::new(point, direction, pose.rotation.coords).rotation * Vec3::Y;
    assert!((Vector3::from(mint::Vector3::from(turned)) - pose * direction).norm() < 1e-6);
    assert_eq!(Ray::new(point, direction), Ray::new([1.0, 2.0, 3.0], Vec3::Y));
}
