//! Passwords, TLS, and connections that fail.

use std::time::Duration;

use bloomline_redis::{Blocking, Client, Codec, Error, Settings};
use test_servers::{Launcher, wait_until};

use crate::support::{KINDS, assert_fails, assert_holds, connect, keys, plain, start};

#[test]
fn a_password_is_used_and_never_shown() {
    let server = Launcher::new().args(["--requirepass", "s3cret/@"]).server();
    let url = |password: &str| format!("redis://:{password}@127.0.0.1:{}/3", server.port());
    let client = Blocking::connect(&url("s3cret%2F%40")).unwrap();
    let filter = client.create("f", Settings::new()).unwrap();
    assert!(filter.insert("a").unwrap());
    assert!(!format!("{client:?} {filter:?}").contains("s3cret"));

    assert_fails(Blocking::connect(&server.url()), "NOAUTH");
    for url in [url("s3cret"), url("s3cret").replace("redis", "http"), url("s3cret") + "x"] {
        let error = Blocking::connect(&url).unwrap_err();
        assert!(!format!("{error} {error:?}").contains("s3cret"), "{error:?}");
    }
}

#[test]
fn a_server_that_lacks_a_login_command_does_not_get_the_password_shown() {
    for (command, protocol) in [("HELLO", "resp3"), ("AUTH", "resp2")] {
        let server = Launcher::new().args(["--rename-command", command, ""]).server();
        let url = format!("redis://app:hunter2@127.0.0.1:{}?protocol={protocol}", server.port());
        let error = Blocking::connect(&url).unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(shown.contains(command) && !shown.contains("hunter2"), "{shown}");
    }
}

#[cfg(feature = "tls")]
#[test]
fn tls_needs_a_trusted_certificate() {
    let dir = tempfile::tempdir().unwrap();
    let [key, certificate] = ["key", "certificate"].map(|name| dir.path().join(name));
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
                   -keyout key -out certificate";
    let mut openssl = std::process::Command::new("openssl");
    assert!(openssl.args(request.split(' ')).current_dir(&dir).output().unwrap().status.success());
    let port = test_servers::free_port().to_string();
    let _server = Launcher::new()
        .args(["--tls-port", &port, "--tls-auth-clients", "no"])
        .args(["--tls-key-file".as_ref(), &*key, "--tls-cert-file".as_ref(), &*certificate])
        .server();

    let url = &*format!("rediss://127.0.0.1:{port}");
    assert_fails(Blocking::connect(url), "certificate");
    let root_cert = Some(std::fs::read(certificate).unwrap());
    let trusting = redis::TlsCertificates { client_tls: None, root_cert };
    let trusting = redis::Client::build_with_tls(url, trusting).unwrap();
    let client = Blocking::connect_with(trusting, Duration::from_secs(60)).unwrap();
    assert!(client.create("f", Settings::new()).unwrap().insert("a").unwrap());
}

#[test]
fn async_tasks_share_a_filter_in_either_protocol() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for (kind, protocol) in KINDS.into_iter().flat_map(|kind| [(kind, "resp2"), (kind, "resp3")]) {
        let (server, _) = start(kind);
        let url = format!("{}?protocol={protocol}", server.url());
        // Spawned, so that this compiles only while the futures are `Send`.
        let task = runtime.spawn(async move {
            let client = Client::connect(&url).await?;
            let filter = client.open_or_create("f", Settings::new()).await?;
            let (one, other) = futures_util::future::join(filter.insert(1), filter.insert(1)).await;
            assert_ne!(one?, other?);
            filter.allow_many(&[2]).await?;
            let mut build = filter.rebuild().await?;
            build.insert_many(&[1, 2, 3])?;
            build.finish().await?;
            assert_eq!(filter.contains_many(&[1, 2, 3]).await?, [true, false, true]);
            assert!(filter.stats().await?.bytes > 100_000 && filter.allowed().await?.len() == 1);
            assert_eq!(filter.snapshot().await.is_ok(), filter.is_worth_copying(u64::MAX));
            filter.delete().await?;

            let build = client.build_redisson("r", Codec::Kryo5, 100, 0.01, false).await?;
            let filter = build.finish().await?;
            assert!(filter.insert("a").await? && filter.contains("a").await?);
            Ok::<_, Error>(())
        });
        runtime.block_on(task).unwrap().unwrap();
    }
}

#[test]
fn a_silent_or_dead_server_is_an_error_that_names_it_and_its_return_is_found() {
    let (mut server, _) = plain();
    let client = connect(&server.url(), Duration::from_secs(1));
    let filter = client.create("f", Settings::new()).unwrap();
    filter.insert_many(&keys(0..100)).unwrap();
    server.call::<()>(&["SAVE"]);
    let node = format!("127.0.0.1:{}", server.port());

    server.call::<()>(&["CLIENT", "PAUSE", "60000"]);
    assert_fails(filter.contains("key-0"), "timed out");
    server.kill();
    assert_fails(filter.contains("key-0"), &format!("{node} failed on the key f"));
    server.restart();
    assert_holds(&filter, &keys(0..100));
    assert!(filter.insert("a").unwrap());
}

#[test]
fn an_add_whose_answers_matter_is_never_sent_twice() {
    let (server, client) = plain();
    let filter = client.create("f", Settings::new()).unwrap();
    filter.insert("a").unwrap();
    let cut_off = || {
        wait_until("the add has arrived", || server.info("blocked_clients").unwrap() == "1");
        server.call::<()>(&["CLIENT", "KILL", "TYPE", "normal"]);
        server.call::<()>(&["CLIENT", "UNPAUSE"]);
    };
    std::thread::scope(|scope| {
        server.call::<()>(&["CLIENT", "PAUSE", "60000", "WRITE"]);
        let cutting = scope.spawn(cut_off);
        assert!(matches!(filter.insert("b"), Err(Error::Unanswered { .. })));
        cutting.join().unwrap();

        server.call::<()>(&["CLIENT", "PAUSE", "60000", "WRITE"]);
        scope.spawn(cut_off);
        filter.insert_many(&["c"]).unwrap();
    });
    assert!(filter.contains("c").unwrap());

    // A connection that was closed while idle has lost no reply.
    server.call::<()>(&["CLIENT", "KILL", "TYPE", "normal"]);
    std::thread::sleep(Duration::from_millis(600));
    assert!(filter.insert("d").unwrap());
}
