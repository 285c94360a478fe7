- name: create an alarm
  amazon.aws.cloudwatch_metric_alarm: &alarm
    name: busy
    namespace: AWS/ECS
    metric: CPUUtilization
    dimensions: {ClusterName: shop, ServiceName: web}
    statistic: Average
    comparison: GreaterThanThreshold
    threshold: 80
    period: 60
    evaluation_periods: 3
    description: The service is busy.
    alarm_actions: ["arn:aws:sns:us-east-1:123456789012:pager"]

- name: change the alarm in check mode
  check_mode: true
  amazon.aws.cloudwatch_metric_alarm: {<<: *alarm, threshold: 90.5}

- name: change the alarm
  amazon.aws.cloudwatch_metric_alarm: {<<: *alarm, threshold: 90.5, unit: Percent}

- name: create an alarm on an expression
  amazon.aws.cloudwatch_metric_alarm:
    name: errors
    comparison: GreaterThanOrEqualToThreshold
    threshold: 1
    evaluation_periods: 1
    metrics:
      - {id: rate, expression: failed * 100, return_data: true}
      - id: failed
        return_data: false
        metric_stat:
          period: 60
          stat: Sum
          metric:
            namespace: Shop
            metric_name: Failed
            dimensions: [{name: Page, value: cart}]

- name: list alarms
  amazon.aws.cloudwatch_metric_alarm_info: {alarm_names: [busy]}

- name: delete an alarm
  amazon.aws.cloudwatch_metric_alarm: {name: errors, state: absent}

- name: create a policy
  community.aws.application_autoscaling_policy: &policy
    state: present
    policy_name: cpu
    service_namespace: ecs
    resource_id: service/shop/web
    scalable_dimension: ecs:service:DesiredCount
    policy_type: TargetTrackingScaling
    minimum_tasks: 1
    maximum_tasks: 4
    target_tracking_scaling_policy_configuration:
      TargetValue: 60
      PredefinedMetricSpecification: {PredefinedMetricType: ECSServiceAverageCPUUtilization}
      ScaleInCooldown: 120

- name: create the policy again
  community.aws.application_autoscaling_policy: *policy

- name: delete the policy
  community.aws.application_autoscaling_policy: {<<: *policy, state: absent}

- name: add a policy of steps, and raise the limit
  community.aws.application_autoscaling_policy:
    state: present
    policy_name: steps
    service_namespace: ecs
    resource_id: service/shop/web
    scalable_dimension: ecs:service:DesiredCount
    policy_type: StepScaling
    minimum_tasks: 1
    maximum_tasks: 8
    override_task_capacity: true
    step_scaling_policy_configuration:
      AdjustmentType: ChangeInCapacity
      StepAdjustments: [{MetricIntervalLowerBound: 0.0, ScalingAdjustment: 2}]
      Cooldown: 60
      MetricAggregationType: Average
