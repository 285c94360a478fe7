# A new account: bootstrapped for the CDK, with a Lambda concurrency quota of 10.
#
#   settle check  cdk.out --sandbox=world.yml                   # a peak of 13, and a missing permission
#   settle deploy cdk.out --sandbox=world.yml --yes --no-pace   # "Waiter has timed out"
#   settle deploy cdk.out --sandbox=world.yml --yes             # paced, and created
#
# cdk.out is written by hand, in the shape of an EKS app from before aws-cdk-lib 2.178.1.
speed: 300
cdk_bootstrap: true
lambda: {concurrency: 10}
