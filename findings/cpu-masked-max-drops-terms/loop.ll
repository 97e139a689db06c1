; The fault with no CubeCL: the maximum of 1 to 6. The first command prints 6, and the second 4.
;   lli-22 loop.ll; echo $?
;   opt-22 -passes=loop-vectorize -force-vector-width=4 -force-vector-interleave=1 loop.ll | lli-22; echo $?
; The vectoriser masks the tail of a short loop, and then leaves after its last whole vector.

@terms = global [6 x float] [float 1.0, float 2.0, float 3.0, float 4.0, float 5.0, float 6.0]

define i32 @main() {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %most = phi float [ 0.0, %entry ], [ %new, %loop ]
  %at = getelementptr inbounds float, ptr @terms, i64 %i
  %term = load float, ptr %at
  %new = call float @llvm.maxnum.f32(float %most, float %term)
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, 6
  br i1 %done, label %exit, label %loop
exit:
  %code = fptosi float %new to i32
  ret i32 %code
}
