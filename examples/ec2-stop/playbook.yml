# One builder is already shutting itself down, and another is still starting. The task waits for
# the first, stops the second once it runs, and returns when all three are stopped.
- name: Stop instances in any state
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop the builders
      amazon.aws.ec2_instance:
        instance_ids: [i-0123456789abcdef0, i-0123456789abcdef1, i-0123456789abcdef2]
        state: stopped
      register: builders

    - name: Show what became of each
      ansible.builtin.debug:
        var: builders.instance_results
