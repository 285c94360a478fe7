use settle_sandbox::{Sandbox, World, serve};
use settle_wire::clock::Clock;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[tokio::test]
async fn a_connection_stays_open_until_a_reply_is_lost() {
    let world = World::parse("world.yml", "faults: [{kind: lose_reply, skip: 2}]").unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut stream = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    tokio::spawn(serve(Sandbox::new(world, Clock::System), listener));

    let request = "GET /?Action=GetCallerIdentity&Version=2011-06-15 HTTP/1.1\r\nhost: localhost\r\n\
        authorization: AWS4-HMAC-SHA256 Credential=KEY/20260131/us-east-1/sts/aws4_request\r\n\r\n";
    stream.write_all(request.repeat(3).as_bytes()).await.unwrap();
    let mut replies = String::new();
    stream.read_to_string(&mut replies).await.unwrap();
    assert_eq!(replies.matches("<Account>123456789012</Account>").count(), 2);
}
