procedure Shapes is
   function Area (Side : Integer) return Integer with No_Inline is
   begin
      return Side * Side;
   end Area;
   Result : Integer with Volatile;
begin
   Result := Area (3);
end Shapes;
