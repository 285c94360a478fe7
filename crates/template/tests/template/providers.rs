use settle_template::concurrency::{Obstacle, Pool, Schedule};
use settle_template::graph::{Graph, Provider};

use crate::folder::{graph, lone};

const TEMPLATE: &str = "Resources:
  One: {Type: Custom::Thing, Properties: {ServiceToken: !GetAtt Framework.Arn}}
  Two: {Type: Custom::Thing, Properties: {ServiceToken: !GetAtt Framework.Arn}}
  Handler: {Type: AWS::Lambda::Function, Properties: {Timeout: 1}}
  Framework:
    Type: AWS::Lambda::Function
    Properties:
      Handler: framework.onEvent
      Role: !GetAtt Role.Arn
      Environment: {Variables: {USER_ON_EVENT_FUNCTION_ARN: !GetAtt Handler.Arn}}
      VpcConfig: {SubnetIds: [!Ref Subnet]}
  Role:
    Type: AWS::IAM::Role
    Properties:
      ManagedPolicyArns: [!Sub 'arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole']
  Policy:
    Type: AWS::IAM::Policy
    Properties:
      Roles: [!Ref Role]
      PolicyDocument: {Statement: [{Effect: Allow, Action: 'lambda:InvokeFunction', Resource: !GetAtt Handler.Arn}]}
  Vpc: {Type: AWS::EC2::VPC}
  Gateway: {Type: AWS::EC2::InternetGateway}
  Subnet: {Type: AWS::EC2::Subnet, Properties: {VpcId: !Ref Vpc}}
  Table: {Type: AWS::EC2::RouteTable}
  Link: {Type: AWS::EC2::SubnetRouteTableAssociation, Properties: {SubnetId: !Ref Subnet, RouteTableId: !Ref Table}}
  Route: {Type: AWS::EC2::Route, Properties: {RouteTableId: !Ref Table, GatewayId: !Ref Gateway}}
  Endpoint: {Type: AWS::EC2::VPCEndpoint, Properties: {VpcId: !Ref Vpc, ServiceName: !Sub 'com.amazonaws.${AWS::Region}.s3'}}
";

fn with<T>(old: &str, new: &str, look: impl Fn(&Graph, usize, Option<usize>) -> T) -> T {
    assert!(TEMPLATE.contains(old));
    let assembly = lone(&TEMPLATE.replace(old, new));
    let graph = graph(&assembly);
    let Provider::Framework { function, handler } = graph.provider(1) else { panic!() };
    look(&graph, function, handler)
}

#[test]
fn the_permission_is_missing_only_when_nothing_can_grant_it() {
    for (old, new, is_missing) in [
        ("", "", true),
        ("InvokeFunction", "GetFunctionConfiguration", true),
        ("InvokeFunction', Resource: !GetAtt Handler", "GetFunction', Resource: !GetAtt Vpc", true),
        ("InvokeFunction", "GetFunction", false),
        ("InvokeFunction", "get*", false),
        ("service-role/AWSLambdaBasicExecutionRole", "ReadOnlyAccess", false),
        ("!GetAtt Role.Arn", "arn:aws:iam::1:role/elsewhere", false),
    ] {
        let role = with(old, new, |graph, function, handler| {
            graph.role_without_get_function(function, handler)
        });
        assert_eq!(role.is_some(), is_missing, "{new}");
    }
}

#[test]
fn a_subnet_is_cut_off_only_when_the_template_shows_it() {
    for (old, new, cut_off) in [
        ("", "", 1),
        ("GatewayId: !Ref Gateway", "NatGatewayId: nat-1", 0),
        (".s3", ".lambda", 0),
        ("{VpcId: !Ref Vpc}", "{VpcId: vpc-1}", 0),
        ("RouteTableId: !Ref Table}", "RouteTableId: rtb-1}", 0),
    ] {
        assert_eq!(
            with(old, new, |graph, function, _| graph.subnets_without_lambda(function).len()),
            cut_off,
            "{new}"
        );
    }
}

#[test]
fn reserved_concurrency_is_a_limit_of_its_own() {
    with("Timeout: 1", "ReservedConcurrentExecutions: 1", |graph, _, handler| {
        let (mut schedule, own) =
            (Schedule::new(graph, Default::default()), Pool::Reserved(handler.unwrap()));
        assert_eq!([own, Pool::Unreserved(0)].map(|pool| schedule.peak(pool).executions), [2, 2]);
        assert_eq!(schedule.fit(own, 0), Err(Obstacle::TooHeavy(1, 1)));
        schedule.fit(own, 1).unwrap();
        assert_eq!(schedule.edges.len(), 1);
    });
}
