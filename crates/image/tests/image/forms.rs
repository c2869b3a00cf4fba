//! Layouts and archives, and their digests.

use serde_json::json;

use crate::build::{Built, Packing, descriptor, digest, file, index, layer, layout, member, tar};
use crate::{Desk, listing, refused};

#[test]
fn every_form_and_compression_gives_the_same_root() {
    for packing in [Packing::Plain, Packing::Gzip, Packing::Zstd] {
        let built = Built::new(&[layer(&["a=1"]), layer(&["etc/b=2"])], packing);
        for form in ["folder", "image.tar"] {
            let (desk, files) = (Desk::new(), built.layout());
            desk.write_all("folder", &files);
            let archive = tar(files.iter().map(|(name, bytes)| file(&format!("./{name}"), bytes)));
            desk.write("image.tar", packing.pack(&archive));
            let image = desk.provide(form).unwrap();
            assert_eq!(listing(&image.folder), ["a=1", "etc/", "etc/b=2"]);
            assert_eq!(image.digest, digest(&built.manifest()));
            let config = json!({"Env": ["A=1"], "User": "app", "WorkingDir": "/srv", "Entrypoint": [], "Cmd": ["run", "it"]});
            assert_eq!(json!(image.config), config);
        }
    }
}

#[test]
fn an_old_docker_archive_is_read_and_checked() {
    let layers = [layer(&["a=1"]), layer(&["a=2", "b=2"]), layer(&["a=1"])];
    let config = Built::new(&layers, Packing::Plain).config.to_string();
    let name = format!("{}.json", &digest(config.as_bytes())[7..]);
    let manifest = json!([{"Config": name, "RepoTags": ["app:1"], "Layers": ["x/layer.tar", "y/layer.tar", "z/layer.tar"]}]);
    let provide = |config: &str, second: &[u8]| {
        let (desk, manifest) = (Desk::new(), manifest.to_string());
        let members = [
            file("x/layer.tar", &layers[0]),
            file("y/layer.tar", second),
            member("z/layer.tar->../x/layer.tar"),
            file(&name, config.as_bytes()),
            file("manifest.json", manifest.as_bytes()),
        ];
        desk.write("saved.tar", tar(members));
        (desk.provide("saved.tar:docker.io/library/app:1"), desk)
    };
    let (image, _desk) = provide(&config, &layers[1]);
    assert_eq!(listing(&image.as_ref().unwrap().folder), ["a=1", "b=2"]);
    assert_eq!(image.unwrap().digest, digest(config.as_bytes()));
    refused(provide(&config.replace("A=1", "A=2"), &layers[1]).0, "its config should have the digest");
    refused(provide(&config, &layers[0]).0, "an uncompressed layer should have the digest");
}

#[test]
fn a_change_to_any_part_is_refused_and_spoils_nothing() {
    let (desk, built) = (Desk::new(), Built::of("a=1"));
    for (part, what) in ["a manifest", "its config", "a layer"].iter().enumerate() {
        let mut files = built.layout();
        files[part].1[20] ^= 1;
        desk.write_all("layout", &files);
        refused(desk.provide("layout"), &format!("{what} should have the digest"));
    }
    desk.write_all("layout", &Built { layers: Built::of("a=2").layers, ..built.clone() }.layout());
    refused(desk.provide("layout"), "an uncompressed layer should have the digest");
    desk.write_all("layout", &Built { layers: Vec::new(), ..built.clone() }.layout());
    refused(desk.provide("layout"), "has 0 layers, but its config has 1");
    assert!(desk.cache().collect(&[]).unwrap().items.is_empty());
    desk.write_all("layout", &built.layout());
    assert_eq!(listing(&desk.provide("layout").unwrap().folder), ["a=1"]);
}

#[test]
fn one_of_several_images_is_picked_by_name() {
    let (desk, images) = (Desk::new(), [Built::of("a=1"), Built::of("a=2")]);
    let mut manifests = images.each_ref().map(|image| descriptor(&image.manifest()));
    manifests[0]["annotations"] = json!({"org.opencontainers.image.ref.name": "one"});
    manifests[1]["annotations"] = json!({"io.containerd.image.name": "docker.io/library/app:two"});
    desk.write_all("both", &layout(images.iter().flat_map(Built::blobs).collect(), &manifests));
    for (name, file) in [("both:one", "a=1"), ("both:two", "a=2"), ("both:app:two", "a=2")] {
        assert_eq!(listing(&desk.provide(name).unwrap().folder), [file]);
    }
    refused(desk.provide("both"), "several images; add `:NAME`");
    refused(desk.provide("both:three"), "holds no \"three\", only [\"one\"");
}

#[test]
fn what_is_no_image_for_this_machine_is_named_as_such() {
    let (desk, mut built) = (Desk::new(), Built::of("a=1"));
    desk.write("root.tar", layer(&["etc/a=1"]));
    refused(desk.provide("root.tar"), "no OCI layout or `docker save` archive");
    desk.write("notes", "not a tar\n".repeat(100));
    refused(desk.provide("notes"), "cannot read it as a tar archive");
    built.config["architecture"] = "mips".into();
    desk.write_all("layout", &built.layout());
    refused(desk.provide("layout"), "it is for linux/mips");
    desk.write("layout/index.json", index(&[json!({"digest": "sha256:../../x", "size": 1})]));
    refused(desk.provide("layout"), "64 lower-case hexadecimal digits");
}
