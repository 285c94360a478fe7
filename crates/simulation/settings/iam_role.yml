# The truth is what the first example's check mode finds, and that must include the profile.
given: {create_instance_profile: true}
deleting: {delete_instance_profile: true}
