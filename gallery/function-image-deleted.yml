# Story: A lifecycle policy removed its image from ECR.
# Ask: function resize
# Search: ImageDeleted
# Cause: aws
functions: [{name: resize, image: "123456789012.dkr.ecr.us-east-1.amazonaws.com/resize:1", inactive: ImageDeleted}]
