- s3_bucket: {name: shop}
- amazon.aws.s3_object: {mode: put, object: "{{ item }}", src: "{{ item }}"}
  loop: [everywhere.txt, both.txt]
- aws_s3: {bucket: shop, mode: put, object: shared.txt, src: shared.txt}
  register: former_name
- amazon.aws.s3_object: {mode: get, object: both.txt, dest: fetched.txt}
- amazon.aws.s3_object: {mode: put, object: missing, src: missing.txt}
  register: missing
  ignore_errors: true
- assert:
    that:
      # Upstream's result has no `expiry` after an upload.
      - former_name.expiry == 600
      - missing is failed and '`src` missing.txt cannot be read' in missing.msg
